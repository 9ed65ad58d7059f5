package cube

import (
	"fmt"
	"slices"
	"strings"

	"streamcube/internal/aggregate"
	"streamcube/internal/vector"
)

// CheckCompatibility returns an error that lists the differences if next cannot replace previous,
// because existing segments would become invalid or change their meaning.
//
// Dimensions and measures may be added and reordered. A column's path, unit and format may change,
// as may a column that nothing stores, so that a cube file can be fixed for the records that it
// rejected. Groups, topics, tuning, derived dimensions and lookup files may change freely.
func CheckCompatibility(previous, next *Cube) error {
	differences := slices.Concat(compareTime(previous, next), compareDimensionsAndMeasures(previous, next), compareColumns(previous, next), compareEventFilters(previous, next))
	if len(differences) == 0 {
		return nil
	}
	return fmt.Errorf("cube %s has changed in a way that is incompatible with its stored data: %s. "+
		"Revert the change, give the cube a new name, or drop the cube and reload it", previous.Name, strings.Join(differences, "; "))
}

func compareTime(previous, next *Cube) (differences []string) {
	_, hasGrain := previous.FindTimeDimension()
	dependsOnZone := previous.Filter.SQL != "" || slices.ContainsFunc(previous.ListUsedColumns(), func(name string) bool {
		column, _ := previous.FindColumn(name)
		return column.Type.Kind == vector.Timestamp || previous.FindComputedColumn(name) != nil // an expression may have an intermediate timestamp
	})
	if (hasGrain || dependsOnZone) && previous.Zone.String() != next.Zone.String() {
		differences = append(differences, fmt.Sprintf("the zone was %s and is now %s", previous.Zone, next.Zone))
	}
	if hasGrain && previous.TimeColumn != next.TimeColumn {
		differences = append(differences, fmt.Sprintf("the event time was %s and is now %s", previous.describeTimeSource(), next.describeTimeSource()))
	}
	return differences
}

func (c *Cube) describeTimeSource() string {
	if c.TimeColumn == "" {
		return "the Kafka record's timestamp"
	}
	return "column " + c.TimeColumn
}

func compareDimensionsAndMeasures(previous, next *Cube) (differences []string) {
	for _, d := range previous.Dimensions {
		if !slices.Contains(next.ListDimensionNames(next.GetBaseCuboid()), d.Name) {
			differences = append(differences, "dimension "+d.Name+" was removed")
		}
	}
	for _, m := range previous.Measures {
		if !next.HasMeasure(m) {
			differences = append(differences, "measure "+m.String()+" was removed")
		}
	}
	return differences
}

// HasMeasure reports whether the cube has a measure with the same SQL as m.
func (c *Cube) HasMeasure(m aggregate.Measure) bool {
	return slices.ContainsFunc(c.Measures, func(other aggregate.Measure) bool { return other.String() == m.String() })
}
