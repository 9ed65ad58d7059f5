package cuboid

// maxTermTableBits limits a TermTable to the size of the L1 cache.
const maxTermTableBits = 10

// TermTable maps a bit field of a key to an additive term.
type TermTable struct {
	field bitField
	table []uint64
}

// BuildTermTables returns tables whose results, for any key, sum to the terms of its codes. terms is indexed by
// dimension and code. Adjacent narrow fields share a table if it has at most keyCount entries, which amortizes
// building it.
func (l Layout) BuildTermTables(terms [][]uint64, keyCount int) []TermTable {
	var tables []TermTable
	for d, f := range l.fields {
		next := TermTable{f, terms[d]}
		if n := len(tables) - 1; n >= 0 && tables[n].field.isAdjacentTo(f) && 1<<(tables[n].field.width+f.width) <= min(keyCount, 1<<maxTermTableBits) {
			next, tables = tables[n].mergeAdjacent(next), tables[:n]
		}
		tables = append(tables, next)
	}
	return tables
}

func (l TermTable) mergeAdjacent(next TermTable) TermTable {
	merged := TermTable{field: next.field}
	merged.field.width += l.field.width
	merged.table = make([]uint64, 1<<merged.field.width)
	for upper, a := range l.table {
		for lower, b := range next.table {
			merged.table[upper<<next.field.width|lower] = a + b
		}
	}
	return merged
}

// AddTerms adds the term of the key at firstRow+i to each sums[i].
func (l TermTable) AddTerms(sums []uint64, keys Keys, firstRow int) {
	shift, mask := l.field.shift&63, l.field.getMask()
	for row, word := range keys[l.field.word][firstRow:][:len(sums)] {
		sums[row] += l.table[word>>shift&mask]
	}
}
