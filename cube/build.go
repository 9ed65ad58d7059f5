package cube

// The values of Build.Algorithm.
const (
	InMemory = "in_memory"
	Layered  = "layered"
)

// Build configures how segments are built. No setting changes a query result, and the zero value is the default.
type Build struct {
	Algorithm       string // empty to choose for each segment
	ShardBy         string // a dimension
	SamplingPercent int    // 0 to choose by the batch's size
	Planner         bool
}
