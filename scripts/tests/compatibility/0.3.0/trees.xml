<Algo nchunkspernode="1">
  <tree root="gpu0" index="0" nchunks="1" height="1">
    <send src="gpu0" dst="gpu1" path="gpu0,switch0,gpu1" />
    <send src="gpu0" dst="gpu2" path="gpu0,switch0,gpu2" />
  </tree>
  <tree root="gpu1" index="0" nchunks="1" height="1">
    <send src="gpu1" dst="gpu0" path="gpu1,switch0,gpu0" />
    <send src="gpu1" dst="gpu2" path="gpu1,switch0,gpu2" />
  </tree>
  <tree root="gpu2" index="0" nchunks="1" height="1">
    <send src="gpu2" dst="gpu0" path="gpu2,switch0,gpu0" />
    <send src="gpu2" dst="gpu1" path="gpu2,switch0,gpu1" />
  </tree>
</Algo>
