package watch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/drainguard/drainguard/internal/kube"
)

const (
	drainsKey = "drains.json"
	// stateFormat is the format of the stored drains. They only set times, so no undo depends on them.
	stateFormat = 1
)

type storedDrains struct {
	FormatVersion int    `json:"formatVersion"`
	Drains        drains `json:"drains"`
}

// store keeps the drains in a ConfigMap.
type store struct {
	configMaps typedcorev1.ConfigMapInterface
	// saved is what the ConfigMap has.
	saved string
}

var errUnreadable = errors.New("it cannot be read")

func encode(all drains) string {
	// Times and strings always encode.
	encoded, _ := json.Marshal(storedDrains{FormatVersion: stateFormat, Drains: all})
	return string(encoded)
}

func decode(text string) (drains, error) {
	all := drains{}
	if text == "" {
		return all, nil
	}
	var stored storedDrains
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return all, fmt.Errorf("%w: %w", errUnreadable, err)
	}
	if stored.FormatVersion != stateFormat {
		return all, fmt.Errorf("%w: its format version is %d, and this release reads %d", errUnreadable, stored.FormatVersion, stateFormat)
	}
	maps.Copy(all, stored.Drains)
	maps.DeleteFunc(all, func(_ string, d *drain) bool { return d == nil })
	return all, nil
}

// load returns no drains together with errUnreadable.
func (s *store) load(ctx context.Context) (drains, error) {
	var text string
	configMap, err := s.configMaps.Get(ctx, objectName, metav1.GetOptions{})
	if err == nil {
		text = configMap.Data[drainsKey]
	} else if !kube.NotFound(err) {
		return nil, kube.WithoutURL(err)
	}
	all, err := decode(text)
	s.saved = encode(all)
	return all, err
}

// save writes only if something has changed.
func (s *store) save(ctx context.Context, all drains) error {
	text := encode(all)
	if text == s.saved {
		return nil
	}
	data := map[string]string{drainsKey: text}
	configMap, err := s.configMaps.Get(ctx, objectName, metav1.GetOptions{})
	if kube.NotFound(err) {
		configMap = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: objectName}, Data: data}
		_, err = s.configMaps.Create(ctx, configMap, metav1.CreateOptions{FieldManager: kube.FieldManager})
	} else if err == nil {
		configMap.Data = data
		_, err = s.configMaps.Update(ctx, configMap, metav1.UpdateOptions{FieldManager: kube.FieldManager})
	}
	if err != nil {
		return fmt.Errorf("save ConfigMap %s: %w", objectName, kube.WithoutURL(err))
	}
	s.saved = text
	return nil
}
