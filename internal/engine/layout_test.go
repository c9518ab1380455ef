package engine

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// These tests hold the parts of the layout that depguard cannot see.

// inSources visits each file of product code in a folder of internal, and in those below it.
func inSources(t *testing.T, folder string, visit func(path string, source []byte)) {
	t.Helper()
	sources := os.DirFS("..")
	err := fs.WalkDir(sources, folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(sources, path)
		visit(path, source)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryStepCanBeRun(t *testing.T) {
	execute, err := os.ReadFile("execute.go")
	if err != nil {
		t.Fatal(err)
	}
	steps, predicts := 0, regexp.MustCompile(`(?m)^func \((?:\w+ )?(\w+)\) predict\(`)
	inSources(t, "step", func(_ string, source []byte) {
		for _, match := range predicts.FindAllSubmatch(source, -1) {
			steps++
			if !regexp.MustCompile(`case .*step\.` + string(match[1]) + `[:,]`).Match(execute) {
				t.Errorf("execute has no case for step.%s", match[1])
			}
		}
	})
	if steps == 0 {
		t.Error("no step was found")
	}
}

func TestTheCoreNamesNoCloud(t *testing.T) {
	names := regexp.MustCompile(`(?i)aws_|\baws\b|ec2|\bebs\b|s3|kms|auto ?scaling|\barns?\b|(?-i:AWS|EBS|ARN|ELB)`)
	for _, folder := range []string{"cluster", "step", "view", "safety", "plan", "engine"} {
		inSources(t, folder, func(path string, source []byte) {
			if found := names.Find(source); found != nil {
				t.Errorf("%s names %s, which belongs in internal/cloud", path, found)
			}
		})
	}
}
