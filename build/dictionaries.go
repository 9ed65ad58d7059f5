package build

import "streamcube/internal/vector"

// sortDictionaries builds and writes the sorted dictionary of each dimension.
func (j *job) sortDictionaries() {
	j.dictionaries = make([]*vector.Vector, len(j.dictionaryBuilders))
	runParallel(len(j.dictionaryBuilders), func(d int) { j.dictionaries[d] = j.dictionaryBuilders[d].BuildDictionary() })
	j.writer.AddDictionaries(j.dictionaries)
}

// encodeSplits recodes the splits with the sorted dictionaries, and assigns local IDs to the values of exact
// distinct counts.
func (j *job) encodeSplits(splits []split) {
	measures := j.Cube.Measures
	for i := range splits {
		splits[i].localIDs = make([]*vector.Vector, len(measures))
	}
	runParallel(len(measures)+len(j.dictionaryBuilders), func(i int) {
		if d := i - len(measures); d >= 0 {
			for _, s := range splits {
				j.dictionaryBuilders[d].RecodeColumn(&s.dimensions[d])
			}
		} else if measures[i].UsesIDs() {
			j.assignLocalIDs(i, measures[i], splits)
		}
	})
}
