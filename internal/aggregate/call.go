package aggregate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"streamcube/internal/vector"
)

// Call is an aggregate call in SQL: Function([DISTINCT] Arguments..., Parameters...).
type Call struct {
	Function   string
	Distinct   bool
	Arguments  []Argument // none for *
	Parameters []float64
}

// Argument is a column that an aggregate reads.
type Argument struct {
	Column string
	Type   vector.Type
	// IsExpression is set if Column is not a name but an SQL expression, whose results are in the flat table.
	IsExpression bool
}

// Request selects the result that a query needs from a measure whose state can produce several.
type Request struct {
	Function  string
	Parameter float64
	Zone      *time.Location // for formatting timestamps
}

// findStoredFunction returns the stored function whose state computes the SQL aggregate name.
func findStoredFunction(name string) (string, bool) {
	for stored, f := range functions {
		if name == stored && stored != countDistinct || slices.Contains(f.derivedFunctions, name) {
			return stored, true
		}
	}
	return "", false
}

// IsFunction reports whether measures can compute the SQL aggregate name.
func IsFunction(name string) bool {
	_, ok := findStoredFunction(name)
	return ok
}

// DefineMeasures validates a call in a cube file, and returns the measures to store for it.
func DefineMeasures(call Call) ([]Measure, error) {
	m, err := call.toMeasure()
	f := functions[m.Function]
	if err == nil && f.parseDefinition != nil {
		err = f.parseDefinition(&m, call.Parameters)
	} else if err == nil {
		err = checkNoParameters(m, call.Parameters)
	}
	if err != nil {
		return nil, err
	}
	var stored []Measure
	if f.newColumn != nil {
		stored = append(stored, m)
	}
	for _, name := range f.dependencies {
		stored = append(stored, Measure{Function: name, Argument: m.Argument})
	}
	return stored, nil
}

// ResolveMeasure returns the stored measure that computes a call in a query, with its Request set. If there is
// none, it returns the required measure and found is false.
func ResolveMeasure(call Call, stored []Measure, zone *time.Location) (_ Measure, found bool, err error) {
	requested, err := call.toMeasure()
	f := functions[requested.Function]
	if err == nil && f.parseRequest != nil {
		requested.Request = Request{Function: call.Function, Zone: zone}
		err = f.parseRequest(&requested, call.Parameters)
	} else if err == nil {
		err = checkNoParameters(requested, call.Parameters)
	}
	if err != nil {
		return Measure{}, false, err
	}
	for _, m := range stored {
		if m.Function == requested.Function && m.Argument == requested.Argument && m.Weight == requested.Weight && m.Size >= requested.Size {
			m.Request = requested.Request
			return m, true, nil
		}
	}
	return requested, false, nil
}

// toMeasure validates the function and arguments of a call, but not its parameters.
func (c Call) toMeasure() (m Measure, err error) {
	name, ok := findStoredFunction(c.Function)
	if !ok {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(functions)), func(name string) bool { return name == countDistinct })
		return m, fmt.Errorf("%s is not an aggregate that a cube can store: use one of %s", c.Function, strings.Join(names, ", "))
	}
	if m.Function = name; c.Distinct && name == "count" {
		m.Function = countDistinct
	} else if c.Distinct && name != "min" && name != "max" {
		return m, fmt.Errorf("%s(distinct …) cannot be stored: only count takes distinct", c.Function)
	}
	switch f := functions[m.Function]; {
	case len(c.Arguments) == 0 && m.Function == "count":
		return m, nil
	case len(c.Arguments) == 0:
		return m, fmt.Errorf("%s needs a column: only count takes *", c.Function)
	case f.isWeighted && len(c.Arguments) == 2:
		m.Argument, m.Weight = c.Arguments[0], c.Arguments[1]
	case f.isWeighted:
		return m, fmt.Errorf("%s takes a key, a number to sum, and an optional key count", c.Function)
	case len(c.Arguments) > 1:
		return m, fmt.Errorf("%s takes one column, got %d", c.Function, len(c.Arguments))
	default:
		m.Argument = c.Arguments[0]
	}
	if lastArgument := c.Arguments[len(c.Arguments)-1]; functions[name].isNumeric && !lastArgument.Type.IsNumber() {
		return m, fmt.Errorf("%s needs a number, and %s is a %s", c.Function, lastArgument.Column, lastArgument.Type)
	}
	return m, nil
}

// parseEmptyRequest is the parseRequest of a function that has no parameters, but whose column depends on Request.
func parseEmptyRequest(m *Measure, parameters []float64) error {
	return checkNoParameters(*m, parameters)
}

func checkNoParameters(m Measure, parameters []float64) error {
	if len(parameters) > 0 {
		return fmt.Errorf("%s takes no further argument, got %v", m, parameters)
	}
	return nil
}

// parseIntParameter returns the single parameter, an integer in [minValue, maxValue], or defaultValue if there is
// none.
func parseIntParameter(m *Measure, parameters []float64, description string, minValue, defaultValue, maxValue int) (int, error) {
	if len(parameters) == 0 {
		return defaultValue, nil
	}
	if p := parameters[0]; len(parameters) == 1 && p >= float64(minValue) && p <= float64(maxValue) && p == float64(int(p)) {
		return int(p), nil
	}
	return 0, fmt.Errorf("the last argument of %s must be %s from %d to %d, got %v", m.Function, description, minValue, maxValue, parameters)
}

// ValidateDefinition returns an error if DefineMeasures cannot produce m, as in a corrupt or newer file.
func (m Measure) ValidateDefinition() error {
	call := Call{Function: m.Function}
	if m.Function == countDistinct {
		call = Call{Function: "count", Distinct: true}
	}
	for _, argument := range []Argument{m.Argument, m.Weight} {
		if argument.Column != "" {
			call.Arguments = append(call.Arguments, argument)
		}
	}
	if m.Size != 0 {
		call.Parameters = []float64{float64(m.Size)}
	}
	defined, err := DefineMeasures(call)
	if err == nil && defined[0] != m {
		return fmt.Errorf("measure %s does not match its canonical definition %s", m, defined[0])
	}
	return err
}
