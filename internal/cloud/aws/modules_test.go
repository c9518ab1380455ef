package aws

import (
	"path/filepath"
	"testing"
)

func TestTheModulesHaveTheSameCommonFiles(t *testing.T) {
	const modules = "../../../modules"
	files, _ := filepath.Glob(modules + "/aws-*/common_*.tf")
	if len(files) == 0 {
		t.Fatal("found no common files")
	}
	for _, file := range files {
		name := filepath.Base(file)
		if readFile(t, modules+"/aws-instances/"+name) != readFile(t, modules+"/aws-autoscaling/"+name) {
			t.Errorf("the two copies of %s differ: edit the one in aws-instances, and run `make modules`", name)
		}
	}
}
