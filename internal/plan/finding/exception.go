package finding

import (
	"slices"
	"strings"
	"time"

	"github.com/drainguard/drainguard/internal/option"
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

// ParseException splits RULE[:NAMESPACE[/NAME]], or for NotUnderstood RULE[:ADDRESS]. It checks none of the parts.
func ParseException(text string) Exception {
	rule, scope, _ := strings.Cut(text, ":")
	if RuleID(rule) == NotUnderstood {
		return Exception{Rule: NotUnderstood, Name: scope}
	}
	namespace, name, _ := strings.Cut(scope, "/")
	return Exception{Rule: RuleID(rule), Namespace: namespace, Name: name}
}

// String is the exception as ParseException takes it.
func (e Exception) String() string {
	text := string(e.Rule)
	if e.Rule == NotUnderstood && e.Name != "" {
		return text + ":" + e.Name
	}
	if e.Namespace != "" || e.Name != "" {
		text += ":" + e.Namespace
	}
	if e.Name != "" {
		text += "/" + e.Name
	}
	return text
}

// Setting is the setting that makes the exception.
func (e Exception) Setting() Setting { return Setting{Option: option.Allow, Exception: e} }

// Expired reports whether the exception no longer applies.
func (e Exception) Expired(now time.Time) bool { return !e.Until.IsZero() && !now.Before(e.Until) }

// Accepts reports whether the exception is for a rule. Whoever accepts an outage accepts less than one too.
func (e Exception) Accepts(rule RuleID) bool {
	return e.Rule == rule || (e.Rule == Outage && rule == Degraded)
}

// Includes reports whether an object is within the exception's namespace and name. A name alone is of an object that has no namespace.
func (e Exception) Includes(object snapshot.Ref) bool {
	if e.Name != "" {
		return e.Namespace == object.Namespace && e.Name == object.Name
	}
	return e.Namespace == "" || e.Namespace == object.Namespace
}

// Exceptions are all that a user has accepted.
type Exceptions []Exception

// Cover reports whether a rule is accepted for a workload.
func (all Exceptions) Cover(rule RuleID, workload snapshot.Ref) bool {
	return slices.ContainsFunc(all, func(e Exception) bool { return e.Accepts(rule) && e.Includes(workload) })
}

// InForce leaves out those that have expired.
func (all Exceptions) InForce(now time.Time) Exceptions {
	return slices.DeleteFunc(slices.Clone(all), func(e Exception) bool { return e.Expired(now) })
}
