<system><cpu host_hash="1">
<pci busid="a"><gpu dev="0" gcn="gfx90a"><xgmi target="b" count="2"/></gpu></pci>
<pci busid="b"><gpu dev="1" gcn="gfx90a"><xgmi target="a" count="1"/></gpu></pci>
</cpu></system>
