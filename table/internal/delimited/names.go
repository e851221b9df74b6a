package delimited

import (
	"slices"
	"strings"
	"unicode"
)

// usualNames are listed in docs/input.md.
var usualNames = strings.Fields(`
	source src from target dst dest destination to node vertex edge parent child start end weight
	follower followee user customer author actor item product movie film artist track resource page url link component
	tag keyword genre topic word term label class category type group cluster
	text sentence document doc body content message review comment question answer description title
	subject predicate object relation head tail entity attribute condition extent intent modus
	id name key value score rating count date time timestamp year country city`)

// isUsualName allows any letter case, a plural, and id, name or node after the name, as in User_ID and FromNodeId.
func isUsualName(name string) bool {
	stem := strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-. #", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
	for _, suffix := range [...]string{"id", "name", "node", "s"} {
		if short := strings.TrimSuffix(stem, suffix); short != "" && !slices.Contains(usualNames, stem) {
			stem = short
		}
	}
	return slices.Contains(usualNames, stem)
}
