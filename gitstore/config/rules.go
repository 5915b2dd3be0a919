package config

import "reflect"

// WithRules returns the config with the rules of another: the settings that belong to the branch on
// which results land. The rest, such as the agents, stay. So does a 'land' that pushes less.
func (c *Config) WithRules(branch *Config) *Config {
	merged := *c
	merged.Setup, merged.Checks, merged.Cache = branch.Setup, branch.Checks, branch.Cache
	merged.CheckRetries, merged.Recheck = branch.CheckRetries, branch.Recheck
	merged.Review, merged.Protect, merged.FollowUps = branch.Review, branch.Protect, branch.FollowUps
	merged.Tests, merged.ProveTests = branch.Tests, branch.ProveTests
	merged.Sandbox, merged.Budget = branch.Sandbox, branch.Budget
	if c.Land == LandAuto {
		merged.Land = branch.Land
	}
	return &merged
}

// SameRules reports whether two configs ask the same of a result.
func (c *Config) SameRules(other *Config) bool { return reflect.DeepEqual(c, c.WithRules(other)) }

// AsksMoreReview reports whether a change to some files needs a review that an earlier config did not ask for.
func (c *Config) AsksMoreReview(earlier *Config, files []string) bool {
	byPerson := func(c *Config) bool { return c.Review.ByPerson() || CoversAny(c.Protect, files) }
	return !byPerson(earlier) && (byPerson(c) || c.Review.ByAgent() && !earlier.Review.ByAgent())
}

// usualTests are the patterns of the files that are tests by the conventions of common languages.
func usualTests() List {
	return List{
		"test/", "tests/", "testdata/", "fixtures/", "__{tests,fixtures,snapshots,mocks}__/", "*.{snap,golden,bats}",
		"*_test.*", "*_tests.*", "test_*.{py,sh,js}", "*.{test,spec}.*", "*_spec.rb", "conftest.py",
		"test.{py,sh,js,mjs,cjs,ts}", "tests.{py,sh,js,rs}", "test-*.{sh,js}", "*-test.{sh,js}",
		"*{Test,Tests,IT}.{java,kt}",
	}
}
