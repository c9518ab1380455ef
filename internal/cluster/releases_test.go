package cluster

import "testing"

func TestWhichReleasesHaveAFix(t *testing.T) {
	for text, want := range map[string]bool{
		"3.4.40": false, "3.5.29": false, "3.5.30": true, "3.6.0": false, "3.6.10": false, "3.6.11": true, "3.7.0": true,
	} {
		if got := ReportedVersion(text).Has(AdmitsLearnerWithVoterDown); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestEarlyReleasesOf35AreNotSafeToRun(t *testing.T) {
	for text, safe := range map[string]bool{"3.5.0": false, "3.5.9": false, "3.5.10": true, "3.6.0": true} {
		if err := ReportedVersion(text).CheckSafeToRun(); (err == nil) != safe {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
