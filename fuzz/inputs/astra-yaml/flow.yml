topology: [ Switch, Ring ]
npus_count: [ 2, 3 ] # six
bandwidth: [ 100, 10 ]
latency: [ 500, 1000 ]
