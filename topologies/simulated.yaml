name: simulated
description: A model of a DUT on two 10 GbE links. Sends no frames and takes no time.
nodes:
  tester:
    role: tester
    driver: simulated
    # simulation: {ceiling: 6Mpps, shortfall: 0.6%, real_time: true}
    ports:
      west: {virtual: simulated, link: a, speed: 10Gbps}
      east: {virtual: simulated, link: b, speed: 10Gbps}
  sut:
    role: sut
    ports:
      west: {virtual: simulated, link: a}
      east: {virtual: simulated, link: b}
