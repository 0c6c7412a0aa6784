<!-- A made-up host with the quirks of real dumps. -->
<system version="1">
  <cpu numaid="0" vendor="GenuineIntel" modelid="143">
    <pci busid="0000:10:00.0" class="0x060400" link_speed="2.5 GT/s PCIe" link_width="16">
      <pci busid="0000:1A:00.0" class="0x030200" link_speed="32.0 GT/s PCIe" link_width="16">
        <gpu dev="0" sm="90" rank="2">
          <nvlink target="0000:f0:00.0" count="5" tclass="0x068000"/>
          <nvlink target="0000:f1:00.0" count="4" tclass="0x068000"/>
          <nvlink target="0000:1a:00.0" count="12" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:12:00.0" class="0x020700" link_speed="16.0 GT/s PCIe" link_width="8">
        <nic><net name="ib0" speed="200000"/></nic>
      </pci>
    </pci>
    <nic><net name="eth0" speed="25000"/></nic>
  </cpu>
  <cpu numaid="1" vendor="GenuineIntel" modelid="143">
    <pci busid="0000:20:00.0" class="0x030200" link_speed="" link_width="0">
      <gpu dev="1" sm="90" rank="0">
        <nvlink target="0000:f0:00.0" count="9" tclass="0x068000"/>
        <nvlink target="0000:21:00.0" count="2" tclass="0x030200"/>
      </gpu>
    </pci>
    <pci busid="0000:21:00.0" class="0x030200" link_speed="16 GT/s" link_width="16">
      <gpu dev="2" sm="90" rank="1">
        <nvlink target="0000:20:00.0" count="2" tclass="0x030200"/>
        <nvlink target="0000:77:00.0" count="2" tclass="0x030200"/>
      </gpu>
    </pci>
  </cpu>
</system>
