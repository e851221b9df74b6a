// Package suggest finds what a mistyped name was meant to be.
package suggest

import (
	"strings"

	"github.com/agext/levenshtein"
)

// Closest returns the name that is nearest to typed, or "" if none is near.
func Closest(typed string, names []string) string {
	typed = strings.ToLower(typed)
	maxEdits := min(len(typed)/4+1, 3)
	closest := ""
	closestDistance := maxEdits + 1
	for _, name := range names {
		lower := strings.ToLower(name)
		distance := levenshtein.Distance(typed, lower, nil)
		if len(typed) >= 3 && (strings.HasPrefix(lower, typed) || sameLetters(typed, lower)) {
			distance = min(distance, 1)
		}
		if distance < closestDistance && distance < len(typed) {
			closest, closestDistance = name, distance
		}
	}
	return closest
}

// sameLetters catches swapped letters, which the edit distance counts twice.
func sameLetters(a, b string) bool {
	return len(a) == len(b) && !strings.ContainsFunc(a, func(r rune) bool {
		return strings.Count(a, string(r)) != strings.Count(b, string(r))
	})
}
