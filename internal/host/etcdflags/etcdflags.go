// Package etcdflags reads the three places from which another tool's etcd takes its flags.
package etcdflags

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// InEnvironment reads a process's environment, as /proc gives it.
func InEnvironment(environ string) cluster.Flags {
	flags := cluster.Flags{}
	for assignment := range strings.SplitSeq(environ, "\x00") {
		variable, value, _ := strings.Cut(assignment, "=")
		// As a flag, version would end the process: the variable is some tool's own.
		name, found := strings.CutPrefix(variable, "ETCD_")
		if found && name == strings.ToUpper(name) && name != "VERSION" {
			flags[strings.ReplaceAll(strings.ToLower(name), "_", "-")] = value
		}
	}
	return flags
}

var flagWord = regexp.MustCompile(`^--?[a-z]`)

// InArguments relies on etcd taking no other arguments: a word that is no flag is the value of the one before.
func InArguments(cmdline string) cluster.Flags {
	flags, awaiting := cluster.Flags{}, ""
	for _, word := range strings.Split(strings.TrimSuffix(cmdline, "\x00"), "\x00")[1:] {
		switch name, value, joined := strings.Cut(strings.TrimLeft(word, "-"), "="); {
		case !flagWord.MatchString(word) && awaiting != "":
			flags[awaiting], awaiting = word, ""
		case joined:
			flags[name], awaiting = value, ""
		default:
			flags[name], awaiting = "true", name
		}
	}
	return flags
}

var (
	// inNanoseconds matches the durations, which a file gives as numbers.
	// Raft's two timers are milliseconds in both forms.
	inNanoseconds = regexp.MustCompile(`-(interval|time|timeout|duration)$`)
	inFileAsFlag  = regexp.MustCompile(`^(heartbeat-interval|election-timeout|proxy-.*)$`)
	// fileSpellings maps keys of a file to the flags that are spelt otherwise.
	fileSpellings = map[string]string{
		"client-transport-security.allowed-hostname": "client-cert-allowed-hostname",
		"peer-transport-security.allowed-hostname":   "peer-cert-allowed-hostname",
		"peer-transport-security.allowed-cn":         "peer-cert-allowed-cn",
		"experimental-snapshot-catch-up-entries":     "experimental-snapshot-catchup-entries",
	}
	filePrefixes = strings.NewReplacer(
		"client-transport-security.", "", "peer-transport-security.", "peer-", "socket-options.", "socket-")
)

// InFile reads the YAML that --config-file names.
func InFile(text string) (cluster.Flags, error) {
	var document map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	flags := cluster.Flags{}
	for key, node := range document {
		addFileKey(flags, key, &node)
	}
	return flags, nil
}

func addFileKey(flags cluster.Flags, key string, node *yaml.Node) {
	name, respelt := fileSpellings[key]
	if !respelt {
		name = filePrefixes.Replace(key)
	}
	switch {
	case node.Kind == yaml.AliasNode && node.Alias.Kind != yaml.MappingNode,
		node.Kind == yaml.AliasNode && !strings.Contains(key, "."):
		addFileKey(flags, key, node.Alias)
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			addFileKey(flags, key+"."+pair[0].Value, pair[1])
		}
	case node.Kind == yaml.SequenceNode:
		var values []string
		for _, element := range node.Content {
			values = append(values, element.Value)
		}
		flags[name] = strings.Join(values, ",")
	case node.Tag == "!!int" && inNanoseconds.MatchString(name) && !inFileAsFlag.MatchString(name):
		flags[name] = node.Value + "ns"
	case node.Kind == yaml.ScalarNode && node.Tag != "!!null":
		flags[name] = node.Value
	}
}
