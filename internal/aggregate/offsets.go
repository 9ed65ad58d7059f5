package aggregate

// endOffsets has the end offset of each cell's entries in a separate, concatenated list.
type endOffsets []int64

func (l endOffsets) getStart(cell int) int {
	if cell == 0 {
		return 0
	}
	return int(l[cell-1])
}

func (l endOffsets) getSizes(from, to int) []int64 {
	sizes := make([]int64, to-from)
	previous := int64(l.getStart(from))
	for i, end := range l[from:to] {
		sizes[i], previous = end-previous, end
	}
	return sizes
}

// appendShifted appends others, shifted by the last offset of l.
func (l endOffsets) appendShifted(others endOffsets) endOffsets {
	first, shift := len(l), int64(l.getStart(len(l)))
	l = append(l, others...)
	for i := range others {
		l[first+i] += shift
	}
	return l
}

// forEachCell visits the cells in order, and reports whether each is in selection. A nil selection selects all.
func forEachCell(cellCount int, selection []uint32, visit func(cell int, isSelected bool)) {
	for cell := range cellCount {
		isListed := len(selection) > 0 && int(selection[0]) == cell
		if visit(cell, isListed || selection == nil); isListed {
			selection = selection[1:]
		}
	}
}
