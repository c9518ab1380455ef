package survey

import (
	"context"
	"slices"
	"strings"

	"github.com/quorumkeep/terraform-provider-etcd/internal/lists"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
)

// approach adds what there is to know of an adoption's old members before they are probed,
// and returns where to probe them.
func (s *Survey) approach(ctx context.Context, o *cluster.Observed) []question {
	opening := s.adopting != nil && !o.Roster.Exists()
	if !opening && !o.Roster.Adoption.HasOld() {
		return nil
	}
	s.examine(ctx, o)
	var urls []string
	if !opening {
		for _, m := range o.Roster.Adoption.Old {
			urls = append(urls, m.ClientURL)
		}
	}
	if s.adopting != nil {
		answers := s.tryEndpoints(ctx, o)
		if i := slices.IndexFunc(answers, func(a answer) bool { return a.err == nil }); opening && i >= 0 {
			o.ClusterID = answers[i].ClusterID
			rejectOtherClusters(answers, o.ClusterID)
			o.Members = bestList(answers)
			for _, m := range o.Members {
				urls = append(urls, m.ClientURL)
			}
			s.tryPeers(ctx, o)
		}
	}
	var questions []question
	for _, url := range urls {
		if address, secure := strings.CutPrefix(url, "https://"); secure {
			questions = append(questions, question{cluster.Endpoint{Address: address, Via: s.vantage(*o)}, -1})
		}
	}
	return questions
}

// examine looks closer at the hosts where another etcd has data or ports.
func (s *Survey) examine(ctx context.Context, o *cluster.Observed) {
	o.Hosts = lists.InParallel(o.Hosts, func(status cluster.HostStatus) cluster.HostStatus {
		isBlank := !status.Running && status.Data == cluster.NoData
		mayHaveAnotherEtcd := status.OtherToolsData || isBlank && len(status.BusyPorts) > 0
		if !mayHaveAnotherEtcd || !status.Reachable() || status.Host.IsLocal() {
			return status
		}
		old, err := s.Adoption.Examine(ctx, status.Host)
		if err != nil {
			return unreachable(status, err.Error())
		}
		status.Predecessor = &old
		return status
	})
}

func (s *Survey) tryEndpoints(ctx context.Context, o *cluster.Observed) []answer {
	var questions []question
	for _, address := range s.adopting.Adopt.Endpoints {
		questions = append(questions, question{cluster.Endpoint{Address: address, Via: s.vantage(*o)}, -1})
	}
	answers := s.ask(ctx, questions)
	o.AdoptionProbe.Endpoints = lists.InParallel(answers, func(a answer) cluster.Contact {
		if a.err == nil {
			return cluster.Contact{Address: a.at.Address, ClusterID: a.ClusterID}
		}
		if strings.Contains(a.err.Error(), cluster.LoginNeeded) {
			return cluster.Contact{Address: a.at.Address, Barrier: cluster.NoLogin, Problem: a.err.Error()}
		}
		// Once one of ours runs, the endpoints have proved themselves, and a diagnosis would only cost time.
		if !slices.ContainsFunc(o.Hosts, func(status cluster.HostStatus) bool { return status.Running }) {
			if contact := s.Adoption.Diagnose(ctx, a.at); contact.Barrier != "" {
				return contact
			}
		}
		return cluster.Contact{Address: a.at.Address, Barrier: cluster.NoAnswer, Problem: a.err.Error()}
	})
	return answers
}

// tryPeers finds a common name under which every old member accepts every one of ours. A member that
// demands a name demands it of those that it calls too, so the names that the old ones show are the candidates.
func (s *Survey) tryPeers(ctx context.Context, o *cluster.Observed) {
	var routes []cluster.Endpoint
	for _, status := range o.Hosts {
		for _, m := range o.Members {
			address, secure := strings.CutPrefix(m.PeerURL, "https://")
			if secure && status.Answers() && address != status.Host.PeerAddress() {
				routes = append(routes, cluster.Endpoint{Address: address, Via: status.Host})
			}
		}
	}
	knockAll := func(commonName string) []cluster.Contact {
		return lists.InParallel(routes, func(at cluster.Endpoint) cluster.Contact {
			return s.knock(ctx, at, commonName)
		})
	}
	turnedAway := func(contact cluster.Contact) bool { return contact.Barrier == cluster.TurnedAway }
	o.AdoptionProbe.Peers = knockAll("")
	if !slices.ContainsFunc(o.AdoptionProbe.Peers, turnedAway) {
		return
	}
	shown := lists.Union(lists.Map(o.AdoptionProbe.Peers, func(contact cluster.Contact) string {
		return contact.CommonName
	}))
	for _, name := range shown {
		if contacts := knockAll(name); !slices.ContainsFunc(contacts, turnedAway) {
			o.AdoptionProbe.Peers, o.AdoptionProbe.PeerDemand = contacts,
				cluster.PeerDemand{PeerName: name, OldPeerNames: shown}
			return
		}
	}
}

// knock tells a refused source address from a refused name: etcd checks no address for a certificate that has none.
func (s *Survey) knock(ctx context.Context, at cluster.Endpoint, commonName string) cluster.Contact {
	contact := s.Adoption.Knock(ctx, at, commonName, s.adopting.Settings.ServerNames(at.Via))
	if contact.Barrier == cluster.TurnedAway && s.Adoption.Knock(ctx, at, commonName, nil).Barrier == "" {
		contact.Barrier = cluster.WrongSource
	}
	if contact.Direct && (contact.Barrier == cluster.WrongSource || contact.Barrier == cluster.NoAnswer) {
		contact.Barrier = "" // that says nothing of the host, and a member that cannot join is taken back
	}
	return contact
}
