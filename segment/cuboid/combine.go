package cuboid

import (
	"slices"

	"streamcube/internal/aggregate"
	"streamcube/internal/vector"
	"streamcube/segment/dict"
)

// CombineParts computes GROUP BY over one or more parts with the same dimensions and measures. The result's
// dictionaries have only the values in use. It overwrites the parts' dimensions.
func CombineParts(parts []Part) *Table {
	for d, firstColumn := range parts[0].Dimensions {
		distinct := dict.NewSortedBuilder(firstColumn.Values.Type)
		for _, part := range parts {
			distinct.AddColumn(part.Dimensions[d])
		}
		distinct.BuildDictionary()
		for _, part := range parts {
			distinct.RecodeColumn(&part.Dimensions[d])
		}
	}
	return GroupParts(parts...)
}

// GroupParts is CombineParts for parts that already share their sorted dictionaries.
func GroupParts(parts ...Part) *Table {
	var dictionaries []*vector.Vector
	for _, column := range parts[0].Dimensions {
		dictionaries = append(dictionaries, column.Values)
	}
	measures := make([][]aggregate.Column, len(parts))
	for p, part := range parts {
		measures[p] = part.Measures
	}
	return groupSources(dictionaries, measures, func(p int, layout Layout, keys Keys, firstRow int) {
		for d, column := range parts[p].Dimensions {
			layout.packCodes(keys, firstRow, d, column.Codes)
		}
	})
}

// MergeTables combines one or more tables that share their dictionaries.
func MergeTables(tables []*Table) *Table {
	if len(tables) == 1 {
		return tables[0]
	}
	measures := make([][]aggregate.Column, len(tables))
	for i, t := range tables {
		measures[i] = t.Measures
	}
	return groupSources(tables[0].Dictionaries, measures, func(i int, _ Layout, keys Keys, firstRow int) {
		for w, words := range tables[i].Keys {
			copy(keys[w][firstRow:], words)
		}
	})
}

// groupSources groups the rows of all sources. writeKeys must write the keys of one source, starting at firstRow.
func groupSources(dictionaries []*vector.Vector, sources [][]aggregate.Column, writeKeys func(source int, layout Layout, keys Keys, firstRow int)) *Table {
	t := &Table{Dictionaries: slices.Clone(dictionaries), Layout: newDictionaryLayout(dictionaries)}
	rowCount := 0
	for _, measures := range sources {
		rowCount += measures[0].Len()
	}
	k := acquireKernel()
	defer k.returnToPool()
	keys, firstRow := k.resetKeys(t.Layout, rowCount), 0
	for source, measures := range sources {
		writeKeys(source, t.Layout, keys, firstRow)
		firstRow += measures[0].Len()
	}
	k.groupRows(t, 0)
	for m, column := range sources[0] {
		t.Measures = append(t.Measures, column.NewEmpty(0))
		t.Measures[m].CombineGroups(concatenateMeasure(sources, m, rowCount), &k.groups)
	}
	return t
}

func concatenateMeasure(sources [][]aggregate.Column, measureIndex, rowCount int) aggregate.Column {
	if len(sources) == 1 {
		return sources[0][measureIndex]
	}
	concatenated := sources[0][measureIndex].NewEmpty(rowCount)
	for _, measures := range sources {
		concatenated.AppendCells(measures[measureIndex])
	}
	return concatenated
}
