---
topology:
  - FullyConnected
npus_count: [ 4 ]
bandwidth: &same [ 50.0 ]
latency: *same
name: one
