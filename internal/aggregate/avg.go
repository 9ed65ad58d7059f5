package aggregate

// An average has no state of its own: a query divides the sum by the count.
var avgFunction = functionSpec{isNumeric: true, dependencies: []string{"sum", "count"}}
