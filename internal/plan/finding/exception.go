package finding

import (
	"slices"
	"strings"
	"time"

	"github.com/drainguard/drainguard/internal/snapshot"
)

// Exception accepts what a rule finds: everywhere, in one namespace, or on one workload or PDB.
type Exception struct {
	Rule      RuleID
	Namespace string
	Name      string
	Reason    string
	// Until is the moment at which it stops applying. The zero value is never.
	Until time.Time
}

// ParseException splits RULE[:NAMESPACE[/NAME]]. It checks none of the parts.
func ParseException(text string) Exception {
	rule, scope, _ := strings.Cut(text, ":")
	namespace, name, _ := strings.Cut(scope, "/")
	return Exception{Rule: RuleID(rule), Namespace: namespace, Name: name}
}

// String is the exception as --allow takes it.
func (e Exception) String() string {
	text := string(e.Rule)
	if e.Namespace != "" {
		text += ":" + e.Namespace
	}
	if e.Name != "" {
		text += "/" + e.Name
	}
	return text
}

// Flag is the flag that makes the exception.
func (e Exception) Flag() Flag { return FlagAllow.With(e) }

// Expired reports whether the exception no longer applies.
func (e Exception) Expired(now time.Time) bool { return !e.Until.IsZero() && !now.Before(e.Until) }

// Includes reports whether an object is within the exception's namespace and name.
func (e Exception) Includes(object snapshot.Ref) bool {
	return (e.Namespace == "" || e.Namespace == object.Namespace) && (e.Name == "" || e.Name == object.Name)
}

// Exceptions are all that a user has accepted.
type Exceptions []Exception

// Cover reports whether a rule is accepted for a workload.
func (all Exceptions) Cover(rule RuleID, workload snapshot.Ref) bool {
	return slices.ContainsFunc(all, func(e Exception) bool { return e.Rule == rule && e.Includes(workload) })
}

// For returns the exception that accepts a finding, or nil.
func (all Exceptions) For(f *Finding) *Exception {
	// No exception turns a failed read into a pass.
	if f.Rule == Permission {
		return nil
	}
	// The loss of a shared volume is not one workload's to accept.
	losesData := f.Rule == VolumeStranded || f.Rule == VolumeReleased
	if losesData && slices.ContainsFunc(f.Pods, func(pod *snapshot.Pod) bool { return !all.Cover(f.Rule, pod.Workload) }) {
		return nil
	}
	for i, e := range all {
		namesPDB := slices.ContainsFunc(f.Budgets, func(b Budget) bool { return e.Includes(b.Object) })
		if e.Rule == f.Rule && (e.Includes(f.Subject) || namesPDB) {
			return &all[i]
		}
	}
	return nil
}

// AdviseException makes the remedy of accepting a finding for its own workloads. The format takes the flag.
func (f *Finding) AdviseException(format string) Remedy {
	subjects := []snapshot.Ref{f.Subject}
	for _, pod := range f.Pods {
		if !slices.Contains(subjects, pod.Workload) {
			subjects = append(subjects, pod.Workload)
		}
	}
	var exceptions []string
	for _, subject := range subjects {
		exceptions = append(exceptions, Exception{Rule: f.Rule, Namespace: subject.Namespace, Name: subject.Name}.String())
	}
	remedy := Advice(format, FlagAllow.With(strings.Join(exceptions, ",")))
	remedy.Accepts = f.Rule
	return remedy
}

// InForce leaves out those that have expired.
func (all Exceptions) InForce(now time.Time) Exceptions {
	return slices.DeleteFunc(slices.Clone(all), func(e Exception) bool { return e.Expired(now) })
}
