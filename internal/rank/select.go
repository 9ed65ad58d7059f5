package rank

import "math/rand/v2"

// SelectNth returns the number at index n of the sorted order, in expected linear time. It reorders numbers.
func SelectNth(numbers []float64, n int) float64 {
	for {
		pivot := numbers[rand.IntN(len(numbers))]
		lessCount := partitionNumbers(numbers, func(x float64) bool { return x < pivot })
		if n < lessCount {
			numbers = numbers[:lessCount]
			continue
		}
		lessOrEqualCount := lessCount + partitionNumbers(numbers[lessCount:], func(x float64) bool { return !(x > pivot) })
		if n < lessOrEqualCount {
			return pivot
		}
		numbers, n = numbers[lessOrEqualCount:], n-lessOrEqualCount
	}
}

// partitionNumbers moves the numbers that satisfy predicate to the front, and returns their count. It has no
// branch to mispredict.
func partitionNumbers(numbers []float64, predicate func(float64) bool) (count int) {
	for i, x := range numbers {
		numbers[i], numbers[count] = numbers[count], x
		if predicate(x) {
			count++
		}
	}
	return count
}
