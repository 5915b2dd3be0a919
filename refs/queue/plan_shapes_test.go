package queue

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// outline writes each draft as "TITLE < DEPENDENCY, ...", with an epic's title in brackets.
func outline(drafts []bead.Draft) string {
	titles := map[bead.ID]string{}
	for _, d := range drafts {
		titles[d.ID] = d.Title
	}
	var parts []string
	for _, d := range drafts {
		text := d.Title
		if d.Type == bead.Epic {
			text = "[" + text + "]"
		}
		if d.Status == bead.Deferred {
			text += " (deferred)"
		}
		if d.Priority != bead.DefaultPriority {
			text += fmt.Sprintf(" (P%d)", d.Priority)
		}
		var after []string
		for _, id := range d.DependsOn {
			after = append(after, titles[id])
		}
		slices.Sort(after)
		parts = append(parts, strings.TrimSuffix(text+" < "+strings.Join(after, ", "), " < "))
	}
	return strings.Join(parts, " | ")
}

var planShapes = map[string]struct{ text, want string }{
	"spec-kit": {
		"# Tasks: Pots\n**Input**: plan.md\n## Format: `[ID] [P?]`\n- **[P]**: parallel\n<!--\n- [ ] T000 Sample\n-->\n## Phase 1: Setup\n- [X] T001 Old\n- [ ] T002 A\n" +
			"## Phase 2: Story (Priority: P1)\n### Tests\n- [ ] T003 [P] [US1] B\n- [ ] T004 [P][US1] C\n### Code\n- [ ] T005 [P] D\n- [ ] T006 [P] E (depends on T005)\n- [ ] T007 F\n" +
			"## Dependencies\nB before D.\n```\n- [ ] T009 Example\n```\n## Validation Checklist\n- [ ] Every task names a file",
		"[Tasks: Pots] | T002 A | T003 B < T002 A | T004 C < T002 A | T005 D < T003 B, T004 C | T006 E (depends on T005) < T003 B, T004 C, T005 D | T007 F < T006 E (depends on T005)",
	},
	"Kiro, nested": {
		"# Plan\n## Tasks\n- [x] 1. Old\n  - [x] 1.1 Older\n- [ ] 2. Group\n  - [ ] 2.1 A\n    - _Requirements: 1.1_\n  - [ ]* 2.2 Test\n- [-] 3. B\n  - [ ] a step",
		"[Plan] | [2. Group] | 2.1 A | 2.2 Test < 2.1 A | 3. B < 2.1 A",
	},
	"Kiro, flat":              {"- [ ] 1. Group\n- [ ] 1.1 A\n- [ ] 2. B\n  - its own work\n\n- [ ] 2.1 C", "[1. Group] | 1.1 A | 2. B < 1.1 A | 2.1 C < 2. B"},
	"Kiro, waves":             {"- [ ] 1. A\n- [ ] 2. B\n- [ ] 3. C\n- [ ] 4. D\n```json\n{\"waves\": [{\"tasks\": [\"1\", \"3\"]}, {\"tasks\": [2]}]}\n```", "[The plan] | 1. A | 2. B < 1. A, 3. C | 3. C | 4. D < 2. B"},
	"OpenSpec":                {"## 1. Code\n- [ ] 1.1 A\n- [x] 1.2 Old\n## 2. Verification\n* [ ] 2.1 B", "1.1 A | 2.1 B < 1.1 A"},
	"a list without an order": {"# To do\n## Server\n- [ ] A\n- [ ] ~~Dropped~~\n## Client\n+ [ ] B\n- [a link](x)", "[To do] | A | B"},
	"a numbered list":         {"1. [ ] A\n   wrapped\n2. [ ] **B**", "A wrapped | B < A wrapped"},
	"phases with criteria": {
		"# P\n## Phase 1\n**Dependencies:** none\n- [ ] A\n\n**Verification:**\n- [ ] it builds\n\n## Phase 2\n**Tasks:**\n- [ ] B\n### Success criteria\n- [ ] fast",
		"[P] | A | B < A",
	},
	"all ticked":          {"# P\n## One\n- [x] A\n## Two\n- [x] B", ""},
	"underlined headings": {"Plan\n====\n\nPhase 1\n-------\n- [ ] A\n- [ ] B", "[Plan] | A | B < A"},
	"task headings": {
		"# P\n> For agents\n## Layout\nTwo files.\n### Task 1: Old\n- [x] **Step 1**\n### Task 2: A\n- [ ] **Step 1: Test**\n````md\n### Task 9: Sample\n```\n````\n### Task 3: Done ✅\n### Task 4: B\n#### Step 1\n## Notes\nNone.",
		"[P] | Task 2: A | Task 4: B < Task 2: A",
	},
	"task headings that name dependencies": {
		"### Task 1: A\n### Task 2: B\n**Dependencies:** None\n### Task 3: C\nDepends on: Tasks 1-2\n### Task 4: D\n**Depends on:**\n- Task 1\n### Task 5: E\nDepends on: Phase 1",
		"Task 1: A | Task 2: B | Task 3: C < Task 1: A, Task 2: B | Task 4: D < Task 1: A | Task 5: E < Task 3: C, Task 4: D",
	},
	"headings below Tasks":         {"# P\n## Overview\nWhy.\n## Tasks\n### A\n### B\n## Notes\n### Style", "[P] | A | B < A"},
	"numbered changes":             {"# P\n## Context\nWhy.\n## Changes\n### 1. A\n### 2. B\n## Verification\n- [ ] it runs", "[P] | 1. A | 2. B < 1. A"},
	"numbers that run on":          {"**First**\n1. [ ] A\n\n**Then**\n2. [ ] B\n3. [ ] C", "[The plan] | A | B < A | C < B"},
	"stories":                      {"# P\n## User Stories\n### US-001: A\n**Acceptance Criteria:**\n- [ ] works\n### US-002: B\n**Status:** Done", "[P] | US-001: A"},
	"second-level tasks and prose": {"# P\n## Context\nWhy.\n## Task 1: A\n## Task 2: B\n## Self-review", "[P] | Task 1: A | Task 2: B < Task 1: A"},
	"phases without tasks":         {"# P\n## Goal\nWhy.\n## Phases\n### Phase 1: Old ✅\n### Phase 2: A\n**Tasks:**\n1. one\n### Phase 3: B", "[P] | Phase 2: A | Phase 3: B < Phase 2: A"},
	"phases with boxes to confirm": {"## Phases\n### **Phase 1**\n#### Tasks:\n1. one\n#### Tests:\n- [ ] it runs\n### Phase 2\nDo.\n\n**Deliverables:**\n- [ ] a file", "Phase 1 | Phase 2 < Phase 1"},
	"a list of tests to write":     {"## Tests\n- [ ] A", "A"},
	"stages with a status":         {"## Stage 1: Old\n**Status**: Complete\n## Stage 2: A\n**Status**: In Progress\n## Stage 3: B\n**Status**: Not Started", "Stage 2: A | Stage 3: B < Stage 2: A"},
	"our own, with a status":       {"## Task 1: Old\nAcceptance: a\n- **Status:** done\n## Task 2\nStatus: not done\nDepends on: 1\n## Show it\nStatus: done", "Task 2"},
	"cc-sdd": {
		"- [ ] 1. Group\n- [ ] 1.1 (P) A\n- [ ] 1.2 (P) B\n  - _Depends: 1.1_\n- [ ] 1.3 (P) C",
		"[1. Group] | 1.1 A | 1.2 B < 1.1 A | 1.3 C",
	},
	"tasks that follow the criteria":   {"# P\n## Success criteria\nAll done.\n### Task 1: A\n- [ ] one\n### Task 2: B", "[P] | Task 1: A | Task 2: B < Task 1: A"},
	"criteria for each task":           {"## Tasks\n### Task 1: A\n## Success criteria\n### Task 1\n- [ ] works", "[The plan] | Task 1: A"},
	"second-level phases":              {"# P\n## Context\n## Stage A: one\n## Stage B: two\n## Rollback", "[P] | Stage A: one | Stage B: two < Stage A: one"},
	"a colon in a wrapped line":        {"- [ ] 1.1 Fade, gated by\n      `@media (motion: reduce)`\n      Files: a.css", "1.1 Fade, gated by `@media (motion: reduce)`"},
	"our own, with only phases":        {"## Phase 0 - A\n- Acceptance: a\n## Phase 1 - B\n- Acceptance: b", "Phase 0 - A | Phase 1 - B < Phase 0 - A"},
	"our own, with free phases":        {"## Phase 1\n## Phase 2\nDepends on: none", "Phase 1 | Phase 2"},
	"our own, with boxes":              {"## A\nPriority: 1\n- [ ] one\n## B\n### Acceptance\n- [ ] two\n### Step 1: how", "A (P1) | B"},
	"our own, with steps":              {"## Step 1: A\n## Step 2: B\ntext\n---", "Step 1: A | Step 2: B"},
	"our own, as phases":               {"## Phase 1: A\nVerify: true\n- [ ] one\n## Phase 2: B\nAcceptance: b\nDepends on: 1\n- [ ] two", "Phase 1: A | Phase 2: B < Phase 1: A"},
	"our own, with front matter":       {"---\ntitle: Mine\nstatus: draft\n---\n## A\n<details>\n## B", "A | B"},
	"our own, with prose":              {"# P\n## Overview\nWhy.\n## A\nAcceptance: a\n## [x] Old\nAcceptance: b\n## B\nDepends on: A, [x] Old", "[P] | A | B < A"},
	"our own, named like prose":        {"## Installation\nAcceptance: it installs\n## Usage\nVerify: true", "Installation | Usage"},
	"bullets":                          {"Todo\n====\n\n- A\n  - a detail\n- ~~Dropped~~\n* B\n- Old (done)\n- DONE: Older\n- ✅ Oldest", "[Todo] | A | B"},
	"bullets and nothing else":         {"- A\n- B", "A | B"},
	"bullets by subject":               {"# App TODO\n## Server\n- A\n## Features\n- B\n## Notes\n- a note\n## Done\n- Old\n# Later\n- C", "[App TODO] | A | B | C (deferred)"},
	"bullets below Tasks":              {"# P\n## Goals\n- fast\n## Tasks\n1. A\n2. B", "[P] | A | B < A"},
	"bullets beside boxes":             {"# TODO\n## Done\n- [x] Old\n## Next\n- A", "[TODO] | A"},
	"a to-do list of headings":         {"# TODO\n## A\nWhy.\n- a detail\n## B\nWhy.", "[TODO] | A | B"},
	"our own, with details":            {"# Todo app\n## A\n- a detail\n## B\n- another", "[Todo app] | A | B"},
	"a list with its title underlined": {"To-do list for libpot\n---\nWhy.\n\n* A\n* B", "A | B"},
	"boxes in no list":                 {"[ ] A\n[x] Old\n[ ] B", "A | B"},
	"boxes by priority":                {"## 🔴 High Priority\n### 1. One\n- [ ] A\n## P0: Now\n1. [ ] B\n2. [ ] C\n## Nice-to-have\n- D", "A (P1) | B (P0) | C (P0) | D (P3)"},
	"headings by priority":             {"## High priority\n### 1. A\nDo.\n## Low priority (some day)\n### 2. B\n### 3. C\nPriority: critical", "1. A (P1) | 2. B (P3) | 3. C (P0)"},
	"priorities in bold":               {"**High priority**\n- A\n\n**Low priority:**\n- B\n- C", "[The plan] | A (P1) | B (P3) | C (P3)"},
	"a deferred phase":                 {"## Phase 1 (deferred)\n- [ ] A\n## Phase 2\n**Status:** ✅ Ready\n- [ ] B\n- [ ] C [on hold]\n- [ ] D", "A (deferred) | B | C [on hold] (deferred) < B | D < B"},
	"a finished phase":                 {"## Phase 1 ✅ COMPLETE\n- [ ] Old\n## Phase 2\nStatus: Done (May)\n- [ ] Older\n## ✅ Phase 3\n- [ ] A", "A"},
	"a finished plan":                  {"# P\n> **Status**: Completed 2026-01-02\n### Task 1: Old", ""},
	"a partly finished plan":           {"# P\n**Status**: Completed phase 1\n- [ ] A", "[P] | A"},
	"a plan finished by its metadata":  {"---\nstatus: done\n---\n# P\n## Steps\n- [ ] Old", ""},
	"a finished story":                 {"# Story 1.2: S\n## Status: Done\n## Tasks / Subtasks\n- [ ] Task 1: Old", ""},
	"a deferred story":                 {"# S\n## Status\n\nDeferred\n## Tasks / Subtasks\n- [ ] Task 1: A", "[S] | Task 1: A (deferred)"},
	"a story": {
		"# S\n## Status\nDraft\n## Tasks / Subtasks\n- [ ] A (AC: 1)\n  - [ ] a step\n- [ ] B\n## Dev Notes\n### Step 1: How\n## QA Results\n- [ ] Consider it",
		"[S] | A (AC: 1) | B < A (AC: 1)",
	},
	"conditions of completion": {
		"## Phase 1\n- [ ] A\n\n**Phase 1 is complete when:**\n- [ ] one\n### Phase 1 Exit Criteria\n- [ ] two\n## User Story Completion Checklist\n- [ ] three\n## Success criteria by phase\n- [ ] four",
		"[The plan] | A",
	},
	"no-break spaces":      {"##\u00a01.\u00a0A\nAcceptance:\u00a0a\n##\u202f2. B\nDepends on: 1", "1. A | 2. B < 1. A"},
	"one task file":        {"---\nid: task-7\ntitle: A\nstatus: To Do\nassignee: @ann\n---\n## Description\nDo.\n## Acceptance Criteria\n- [ ] #1 works", "A"},
	"a finished task file": {"---\nid: task-7\ntitle: A\nstatus: Done\n---\n## Description\nDo.", ""},
}

func TestPlanReadsEachShape(t *testing.T) {
	v := newFixture(t).look()
	for name, c := range planShapes {
		drafts, err := v.Plan(c.text, "a", bead.Draft{Priority: bead.DefaultPriority})
		if assert.NoError(t, err, name) {
			assert.Equal(t, c.want, outline(drafts), name)
		}
	}
}

func TestPlanRefusesWhatIsNoPlan(t *testing.T) {
	v := newFixture(t).look()
	for _, text := range []string{
		"Just a thought.",
		"# Spec\n## Goals\n- [ ] fast\n## Storage\nx\n## Test plan\n- [ ] it runs",
		"# Spec\n## Overview\nx\n## Data model\ny\n## Risks\nz",
		"# Spec\n## 1. Introduction\n### 1.1 Purpose\n## 2. Storage\n### 2.1 Tables",
		"# Requirements\n## Introduction\n## Requirements\n### Requirement 1\n#### Acceptance Criteria\n1. WHEN x",
		"# Spec\n## Goals\n## Acceptance criteria\n- [ ] fast",
		"# Essay\nOne thought.\nAnother.\nA third.\n- an aside",
		"Summary,Issue key,Status\nStore,GAR-1,Done",
		"Our tasks\n\n\"Title\";\"State\"\nStore;Done",
		"# Plan\n## Phase 1\n### Step 1: A\n### Step 2: B\n## Phase 2\n### Search\n## Phase 3\nCharts.",
		"# Spec\n## Overview\n## Roll-out\n### Phase 1\n### Phase 2",
		`{"userStories": []}`,
	} {
		_, err := v.Plan(text, "a", bead.Draft{})
		require.Error(t, err, text)
		assert.Contains(t, hint.Of(err), "git ddx plan --from", text)
	}
}

func TestPlanWarnsOfWhatItMayHaveMisread(t *testing.T) {
	v := newFixture(t).look()
	for text, want := range map[string]string{
		"## Phase 1\n- [ ] A\n## Phase 2\n- B":                    "line 3: 'Phase 2' lists no tasks",
		"## Step 1: A\n## Step 2: B":                              "may run in any order",
		"- [ ] A\n## Definition of done\n- [ ] fast\n- [ ] small": "line 3: '- [ ] fast' looks like a task, but makes no bead, and so it is with 1 more",
		"- [ ] A\n- B": "line 2: '- B' looks like a task, but makes no bead; if it is work, run 'git ddx plan --from FILE'",
		"### Task 1: A\n## More tasks\n| ID | Task |\n|-|-|": "line 3: '| ID | Task |' looks like a task",
		"- [ ] T001 A\n## Task 2: B":                         "line 2: '## Task 2: B' looks like a task",
		"# S\n## Status\nDone\n## Tasks\n- [ ] A":            "line 3: 'Done' says that the work is finished",
		"# S\nStatus: On hold\n## Tasks\n- [ ] A":            "line 2: 'Status: On hold' puts its work off",
	} {
		p, err := v.ReadPlan(PlanRequest{File: PlanFile{Text: text}, Prefix: "a"})
		require.NoError(t, err, text)
		assert.Contains(t, strings.Join(p.Warnings, "\n"), want)
	}
}

func TestARefusalNamesTheFileAsItWasTyped(t *testing.T) {
	_, err := newFixture(t).look().ReadPlan(PlanRequest{File: PlanFile{Name: "docs/a b.md", Path: "../a b.md", Text: "A thought."}})
	assert.Contains(t, hint.Of(err), "--from "+hint.Word("../a b.md"))
}

func TestPlanSortsAForeignTasksText(t *testing.T) {
	text := "# P\nWhy.\n## Phase 1\nThe base.\n### Task 1: A\n**Priority:** High\n**Verify:** the page loads\nDo it.\n\n**Acceptance Criteria:**\n- [ ] Type: any\n\n**Files:**\n- a.go\n" +
		"### Task 2: B\nVerify: `go test`\nType: whatever\n## Risks\nFew."
	p, err := newFixture(t).look().ReadPlan(PlanRequest{File: PlanFile{Name: "docs/p.md", Text: text}, Prefix: "a"})
	require.NoError(t, err)
	epic, a, b := p.Drafts[0], p.Drafts[1], p.Drafts[2]
	assert.Equal(t, "Why.\n## Risks\nFew.", epic.Description)
	assert.Equal(t, bead.Draft{
		ID: a.ID, Title: "Task 1: A", Priority: 1, Parent: epic.ID, Source: "docs/p.md#Phase 1", SourceText: "## Phase 1\n\nThe base.",
		Description: "**Verify:** the page loads\nDo it.\n\n**Files:**\n- a.go", Acceptance: "- [ ] Type: any",
	}, a)
	assert.Equal(t, []string{"go test", "Type: whatever"}, []string{b.Verify, b.Description})
}

func TestAStorysTasksHaveTheCriteriaThatTheyCite(t *testing.T) {
	v := newFixture(t).look()
	for _, criteria := range [][]string{
		{"1. one\n   and more", "2. two", "3. three"},
		{"- [ ] **AC1:** one", "- [ ] **AC2:** two", "- [ ] **AC3:** three"},
		{"### AC1: one\n1. Given a pot", "### AC2: two", "### AC3: three"},
		{"- one", "- two", "- three"},
	} {
		p, err := v.ReadPlan(PlanRequest{Prefix: "a", File: PlanFile{Text: "# S\n## Story\nAs a gardener.\n## Acceptance Criteria (ACs)\n" +
			strings.Join(criteria, "\n") + "\n## Tasks / Subtasks\n- [ ] **Task 1 (AC: #1, #3):** A\n- [ ] Task 2: B (AC2-AC3)\n- [ ] C (AC: All)"}})
		require.NoError(t, err)
		assert.Equal(t, criteria[0]+"\n"+criteria[2], p.Drafts[1].Acceptance)
		assert.Equal(t, criteria[1]+"\n"+criteria[2], p.Drafts[2].Acceptance)
		assert.Equal(t, strings.Join(criteria, "\n"), p.Drafts[3].Acceptance)
		assert.Contains(t, p.Drafts[0].Description, "As a gardener.")
		assert.Empty(t, p.Warnings)
	}
}

// Each line is in one span, and a line that is said to be kept has its last word in a bead.
func TestPlanAccountsForEveryLine(t *testing.T) {
	v := newFixture(t).look()
	lastWord := regexp.MustCompile(`(\pL+)\PL*$`)
	setsField := regexp.MustCompile(`(?i)^\W*(depends on|priority|dependencies|acceptance)`)
	for name, c := range planShapes {
		p, err := v.ReadPlan(PlanRequest{File: PlanFile{Text: c.text}, Prefix: "a"})
		require.NoError(t, err, name)
		for i, text := range strings.Split(c.text, "\n") {
			word := lastWord.FindStringSubmatch(text)
			if word == nil {
				continue
			}
			spans := slices.DeleteFunc(slices.Clone(p.Spans), func(s PlanSpan) bool { return i+1 < s.From || s.To < i+1 })
			require.Len(t, spans, 1, "%s: line %d", name, i+1)
			if strings.HasPrefix(string(spans[0].Use), "left out") || setsField.MatchString(text) || spans[0].From == 1 && text != spans[0].Text {
				continue
			}
			holders := slices.DeleteFunc(slices.Clone(p.Drafts), func(d bead.Draft) bool { return spans[0].Bead != "" && d.ID != spans[0].Bead })
			assert.Contains(t, fmt.Sprint(holders), word[1], "%s: line %d", name, i+1)
		}
	}
}

func TestPlanReadsTypedDependencies(t *testing.T) {
	v := newFixture(t, "old-1", "old-2", "old-3").look()
	drafts, err := v.Plan("## A\n### Dependencies\nblocks:old-1 discovered-from:old-2, parent-child:old-3\n## B\nDepends on: old-1 old-2", "a", bead.Draft{})
	require.NoError(t, err)
	assert.Equal(t, []bead.ID{"old-1"}, drafts[0].DependsOn)
	assert.Equal(t, []bead.Edge{{On: "old-2", Relation: "discovered-from"}}, drafts[0].Links)
	assert.Equal(t, bead.ID("old-3"), drafts[0].Parent)
	assert.Equal(t, []bead.ID{"old-1", "old-2"}, drafts[1].DependsOn)
}

func FuzzPlan(f *testing.F) {
	for _, c := range planShapes {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := PlanRequest{File: PlanFile{Text: text}}.read()
		if err != nil {
			return
		}
		for _, step := range p.Steps {
			require.NotEmpty(t, step.Title)
			for _, other := range append(slices.Clone(step.After), step.Parent) {
				require.True(t, other == nil || other != step && slices.Contains(p.Steps, other), "'%s' is linked to itself, or to no bead", step.Title)
			}
		}
	})
}
