-- One function that is traced, and one that must run on the host.
width = 1
local profile = sateen.table { x = { -1, 0, 1 }, values = { 1, 3, 2 } }

return {
  lower = { -1 },
  upper = { 1 },
  cells = { 4 },
  basis = "serendipity",
  polyOrder = 1,
  fields = {
    traced = { init = function(t, xn) return xn[1] < width and profile(xn[1]) or 0 end },
    called = { init = function(t, xn) return #string.format("%d", 100 * xn[1]) end },
  },
}
