<system version="1"><cpu vendor="AuthenticAMD">
  <pci busid="f:01" class="0x060400" link_speed="32 GT/s" link_width="16">
    <pci busid="0:02" class="0x120000" vendor="0x1002" link_speed="32 GT/s" link_width="16"/>
    <pci busid="0:01" class="0x030200" device="0x2330" link_speed="32 GT/s" link_width="16"/>
    <pci busid="0:03" class="0x020700" link_speed="32 GT/s" link_width="16"/>
  </pci><nic><net speed="10000"/></nic></cpu></system>
