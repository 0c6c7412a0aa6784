<!-- A made-up host, as a cloud's partial file would list it: 8 H100s, each beside a 400 Gbps NIC. -->
<system version="1">
  <cpu numaid="0" vendor="GenuineIntel" modelid="143">
    <pci busid="ffff:00:00.0" class="0x060400" link_speed="32 GT/s" link_width="16">
      <pci busid="0000:10:00.0" class="0x030200" device="0x2330" link_speed="32 GT/s" link_width="16"/>
      <pci busid="0000:20:00.0" class="0x020700" link_speed="32 GT/s" link_width="16"/>
    </pci>
    <pci busid="ffff:01:00.0" class="0x060400" link_speed="32 GT/s" link_width="16">
      <pci busid="0000:11:00.0" class="0x030200" device="0x2330" link_speed="32 GT/s" link_width="16"/>
      <pci busid="0000:21:00.0" class="0x020700" link_speed="32 GT/s" link_width="16"/>
    </pci>
    <pci busid="ffff:02:00.0" class="0x060400" link_speed="32 GT/s" link_width="16">
      <pci busid="0000:12:00.0" class="0x030200" device="0x2330" link_speed="32 GT/s" link_width="16"/>
      <pci busid="0000:22:00.0" class="0x020700" link_speed="32 GT/s" link_width="16"/>
    </pci>
    <pci busid="ffff:03:00.0" class="0x060400" link_speed="32 GT/s" link_width="16">
      <pci busid="0000:13:00.0" class="0x030200" device="0x2330" link_speed="32 GT/s" link_width="16"/>
      <pci busid="0000:23:00.0" class="0x020700" link_speed="32 GT/s" link_width="16"/>
    </pci>
  </cpu>
  <cpu numaid="1" vendor="GenuineIntel" modelid="143">
    <pci busid="ffff:04:00.0" class="0x060400" link_speed="32 GT/s" link_width="16">
      <pci busid="0000:14:00.0" class="0x030200" device="0x2330" link_speed="32 GT/s" link_width="16"/>
      <pci busid="0000:24:00.0" class="0x020700" link_speed="32 GT/s" link_width="16"/>
    </pci>
    <pci busid="ffff:05:00.0" class="0x060400" link_speed="32 GT/s" link_width="16">
      <pci busid="0000:15:00.0" class="0x030200" device="0x2330" link_speed="32 GT/s" link_width="16"/>
      <pci busid="0000:25:00.0" class="0x020700" link_speed="32 GT/s" link_width="16"/>
    </pci>
    <pci busid="ffff:06:00.0" class="0x060400" link_speed="32 GT/s" link_width="16">
      <pci busid="0000:16:00.0" class="0x030200" device="0x2330" link_speed="32 GT/s" link_width="16"/>
      <pci busid="0000:26:00.0" class="0x020700" link_speed="32 GT/s" link_width="16"/>
    </pci>
    <pci busid="ffff:07:00.0" class="0x060400" link_speed="32 GT/s" link_width="16">
      <pci busid="0000:17:00.0" class="0x030200" device="0x2330" link_speed="32 GT/s" link_width="16"/>
      <pci busid="0000:27:00.0" class="0x020700" link_speed="32 GT/s" link_width="16"/>
    </pci>
  </cpu>
</system>
