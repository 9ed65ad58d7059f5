package cube

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// SuggestChoice returns an error hint for an unknown word: the closest of choices, or else the full list.
func SuggestChoice(word string, choices []string) string {
	const maxComparedBytes = 100
	word = strings.ToLower(word[:min(len(word), maxComparedBytes)])
	closestChoice, minDistance := "", len(word)/3+2
	for _, choice := range choices {
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(choice)); distance < min(minDistance, len(choice)) {
			closestChoice, minDistance = choice, distance
		}
	}
	if closestChoice != "" {
		return "did you mean " + closestChoice + "?"
	}
	return "use one of " + strings.Join(choices, ", ")
}
