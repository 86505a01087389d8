# What the keys `activation`, `dt` and `integrate` stand for. activation() includes the layer's gain and flat spot, and
# `clamped` is 1 on a unit that is clamped on this tick.

instant:
  equations:
    y: activation(net)

integrates_output:
  equations:
    y: previous(y) + dt * (activation(net) - previous(y))

integrates_input:
  state: {integrated: initial_net}
  equations:
    integrated: previous(integrated) + dt * (net - previous(integrated))
    y: activation(integrated)

integrates_input_unless_clamped:
  state: {integrated: initial_net}
  equations:
    integrated: previous(integrated) if clamped else previous(integrated) + dt * (net - previous(integrated))
    y: activation(integrated)
