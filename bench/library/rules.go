package main

import (
	"fmt"

	"github.com/quarry/quarry/rules"
)

func associationRules(t trial) string {
	found := must(rules.Find(t.ctx, t.pairs(), rules.Options{}))
	first := must(found.Table(shown).First(t.ctx, shown))
	if first.Len == 0 {
		return "no rules"
	}
	return fmt.Sprintf("%d rules, the first of lift %.6g", found.RuleCount, first.Columns[5].Floats[0])
}
