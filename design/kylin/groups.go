package kylin

import (
	"slices"

	"streamcube/cube"
	"streamcube/cube/cubefile"
)

func (c *converter) convertGroups() {
	for _, desc := range c.desc.Groups {
		if len(desc.Includes) > 0 {
			c.Groups = append(c.Groups, c.convertGroup(desc))
		}
	}
	for _, set := range c.desc.MandatorySets {
		if names := c.useColumns(set); len(names) > 0 {
			c.Groups = append(c.Groups, cubefile.Group{Include: names, Mandatory: names})
		}
	}
	if len(c.desc.BlackList) > 0 {
		c.AddNote("cuboid_black_list is left out: its %d cuboids are built.", len(c.desc.BlackList))
	}
}

func (c *converter) useColumns(references []string) (names []string) {
	for _, reference := range references {
		if name := c.useColumn(reference); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (c *converter) convertGroup(desc groupDesc) cubefile.Group {
	g := cubefile.Group{Include: c.useColumns(desc.Includes), Mandatory: c.useColumns(desc.Rule.Mandatory)}
	unassigned := slices.DeleteFunc(slices.Clone(g.Include), func(name string) bool { return slices.Contains(g.Mandatory, name) })
	g.Hierarchies, unassigned = c.convertRules(desc.Rule.Hierarchies, unassigned)
	g.Joints, unassigned = c.convertRules(desc.Rule.Joints, unassigned)
	if grains := slices.DeleteFunc(slices.Clone(unassigned), func(name string) bool { return !cube.IsGrainDimension(name) }); len(grains) > 1 {
		c.AddNote("%s form a hierarchy, as grains in no rule do here, so there are fewer cuboids.", cubefile.FormatList(grains))
	}
	if desc.Rule.Cap <= 0 {
		return g
	}
	g.Cap = max(countFittingUnits(desc.Rule.Cap-len(g.Mandatory), len(unassigned)+len(g.Hierarchies), g.Joints), 1)
	c.AddNote("dim_cap %d became `cap: %d`. Kylin counts a cuboid's columns; `cap` counts a hierarchy or joint as one, and mandatory "+
		"dimensions as none. All of Kylin's cuboids are built, and perhaps more.", desc.Rule.Cap, g.Cap)
	return g
}

// convertRules assigns each unassigned dimension to the first rule that names it, and also returns those that remain.
func (c *converter) convertRules(descs [][]string, unassigned []string) (rules [][]string, _ []string) {
	for _, desc := range descs {
		var rule []string
		for _, name := range c.useColumns(desc) {
			if i := slices.Index(unassigned, name); i >= 0 {
				rule, unassigned = append(rule, name), slices.Delete(unassigned, i, i+1)
			} else {
				c.AddNote("%s is left out of a hierarchy or joint: it is in another rule of the group, or not in the group.", name)
			}
		}
		if len(rule) > 0 {
			rules = append(rules, rule)
		}
	}
	return rules, unassigned
}

// countFittingUnits returns the maximum number of units that fit in columnCount columns. A single uses one column, and a
// joint one for each of its dimensions.
func countFittingUnits(columnCount, singleCount int, joints [][]string) (unitCount int) {
	sizes := slices.Repeat([]int{1}, singleCount)
	for _, joint := range joints {
		sizes = append(sizes, len(joint))
	}
	slices.Sort(sizes)
	for ; unitCount < len(sizes) && sizes[unitCount] <= columnCount; unitCount++ {
		columnCount -= sizes[unitCount]
	}
	return unitCount
}
