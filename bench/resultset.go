package main

import (
	"encoding/csv"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// resultSet is a query's rows, sorted, in a format that is independent of the engine.
type resultSet []string

var wholeSecondUTC = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(Z|\+00|\+00:00)?$`)

// parseResultSet reads CSV without a header. NULL is the empty string, as in ClickHouse's tables.
func parseResultSet(text string) (rows resultSet) {
	for _, fields := range must(csv.NewReader(strings.NewReader(text)).ReadAll()) {
		for i, field := range fields {
			if number, ok := new(big.Rat).SetString(field); ok {
				fields[i] = number.RatString()
			} else {
				fields[i] = wholeSecondUTC.ReplaceAllString(field, "$1 $2")
			}
		}
		rows = append(rows, strings.Join(fields, ","))
	}
	slices.Sort(rows)
	return rows
}

func (a resultSet) checkEqual(expected resultSet, label string) error {
	if len(a) != len(expected) || len(a) == 0 {
		return fmt.Errorf("%s: the result has %d rows, expected %d as in the first run, and at least 1", label, len(a), len(expected))
	}
	for i := range a {
		if a[i] != expected[i] {
			return fmt.Errorf("%s: the result has row %s, expected %s as in the first run", label, a[i], expected[i])
		}
	}
	return nil
}
