package aggregate

// any_value returns the minimum, so that the result is independent of the order in which cells are combined.
var anyValueFunction = newMinMaxFunction(minDirection)
