package cubefile

import (
	"slices"

	"go.yaml.in/yaml/v4"

	"streamcube/cube"
)

const (
	maxGroups        = 256
	cuboidLimitHint  = "list groups that each include fewer dimensions, or add mandatory, hierarchies, joints or a cap"
	groupLimitFormat = "%d cuboids exceed the limit of %d: " + cuboidLimitHint
)

// readGroups creates one group of all dimensions if the file has none.
func (p *fileParser) readGroups(node, dimensions *yaml.Node) {
	items := p.readList(node, "groups")
	if len(items) > maxGroups {
		p.addError(node, "a cube has at most %d groups, not %d: merge some groups", maxGroups, len(items))
		return
	}
	if len(items) == 0 && len(p.validationErrors) == 0 {
		node = &yaml.Node{Kind: yaml.MappingNode, Line: dimensions.Line}
		items = append(items, node)
	}
	for _, item := range items {
		group := p.readGroup(item)
		if size := group.CountCuboids(); size > cube.MaxCuboids {
			p.addError(item, groupLimitFormat, size, cube.MaxCuboids)
		}
		p.cube.Groups = append(p.cube.Groups, group)
	}
	if len(p.validationErrors) == 0 && p.cube.ExceedsMaxCuboids() {
		p.addError(node, "the groups together have more cuboids than the limit of %d: "+cuboidLimitHint, cube.MaxCuboids)
	}
}

// groupParser assigns each of a group's dimensions to at most one rule.
type groupParser struct {
	*fileParser
	included, assigned cube.CuboidID
}

func (p *fileParser) readGroup(node *yaml.Node) cube.Group {
	keys := p.readFields(node, "a group", "include", "mandatory", "hierarchies", "joints", "cap")
	g := groupParser{fileParser: p, included: p.cube.GetBaseCuboid()}
	if keys["include"] != nil {
		g.included = g.assignDimensions(keys["include"], "include")
		g.assigned = 0
	}
	group := cube.Group{Mandatory: g.assignDimensions(keys["mandatory"], "mandatory")}
	for _, rule := range g.readRules(keys["hierarchies"], "hierarchies") {
		group.Units = append(group.Units, g.assignLevels(rule, "a hierarchy"))
	}
	for _, rule := range g.readRules(keys["joints"], "joints") {
		group.Units = append(group.Units, cube.Unit{g.assignDimensions(rule, "a joint")})
	}
	group.Units = append(group.Units, g.assignGrainHierarchy())
	for _, i := range (g.included &^ g.assigned).ListDimensions(len(p.cube.Dimensions)) {
		group.Units = append(group.Units, cube.Unit{cube.GetDimensionBit(i, len(p.cube.Dimensions))})
	}
	group.Units = slices.DeleteFunc(group.Units, func(unit cube.Unit) bool { return len(unit) == 0 || unit[0] == 0 })
	group.Cap = min(p.readPositiveInt(keys["cap"], "cap", cube.MaxDimensions, cube.MaxDimensions), len(group.Units))
	return group
}

func (g *groupParser) readRules(node *yaml.Node, label string) []*yaml.Node {
	rules := g.readList(node, label)
	if slices.ContainsFunc(rules, func(rule *yaml.Node) bool { return rule.Kind != yaml.SequenceNode }) {
		g.addError(node, "%s must be a list of lists, as in [[country, city]]", label)
		return nil
	}
	return rules
}

// assignLevels assigns a list of dimensions to a rule, and returns the cuboid of each prefix of the list.
func (g *groupParser) assignLevels(node *yaml.Node, label string) (levels cube.Unit) {
	var level cube.CuboidID
	for _, item := range g.readScalarList(node, label) {
		i, ok := g.cube.FindDimensionIndex(item.Value)
		switch bit := cube.GetDimensionBit(max(i, 0), len(g.cube.Dimensions)); {
		case !ok:
			g.addError(item, "%q is not among the dimensions: %s", item.Value, cube.SuggestChoice(item.Value, g.cube.ListDimensionNames(g.cube.GetBaseCuboid())))
		case !g.included.ContainsAll(bit):
			g.addError(item, "%s is in %s but not in the group: add it to include", item.Value, label)
		case g.assigned.ContainsAll(bit):
			g.addError(item, "%s is named twice: in a group, a dimension is mandatory, in one hierarchy or in one joint", item.Value)
		default:
			g.assigned, level = g.assigned|bit, level|bit
			levels = append(levels, level)
		}
	}
	return levels
}

func (g *groupParser) assignDimensions(node *yaml.Node, label string) cube.CuboidID {
	return slices.Max(append(g.assignLevels(node, label), 0))
}

// assignGrainHierarchy builds a hierarchy from the unassigned grains that nest in one another.
func (g *groupParser) assignGrainHierarchy() (levels cube.Unit) {
	var level cube.CuboidID
	for grain := cube.Year; grain >= cube.Minute; grain-- {
		i, ok := g.cube.FindDimensionIndex(grain.GetDimensionName())
		if !ok || grain == cube.Week && level != 0 {
			continue
		}
		if bit := cube.GetDimensionBit(i, len(g.cube.Dimensions)); (g.included &^ g.assigned).ContainsAll(bit) {
			g.assigned, level = g.assigned|bit, level|bit
			levels = append(levels, level)
		}
	}
	return levels
}
