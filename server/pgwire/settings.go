package pgwire

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jeroenrinzema/psql-wire/pkg/types"
)

// maxSettings limits the number of settings that a session stores.
const maxSettings = 256

// fixedSettings describe server behavior that cannot be changed. SET accepts only the listed values, and SHOW returns
// the first.
var fixedSettings = map[string][]string{
	"server_version":                {"15.0"},
	"server_version_num":            {"150000"},
	"server_encoding":               {"UTF8"},
	"client_encoding":               {"UTF8", "utf-8", "unicode"},
	"datestyle":                     {"ISO, MDY", "iso", "iso, ymd", "iso, dmy"},
	"integer_datetimes":             {"on"},
	"standard_conforming_strings":   {"on", "true"},
	"max_identifier_length":         {"63"},
	"max_index_keys":                {"32"},
	"transaction_isolation":         {"read committed", "read uncommitted"},
	"default_transaction_isolation": {"read committed", "read uncommitted"},
}

func newDefaultSettings() map[string]string {
	settings := map[string]string{
		"timezone": "UTC", "search_path": "public", "statement_timeout": "0", "application_name": "",
		"intervalstyle": "postgres", "transaction_read_only": "on", "default_transaction_read_only": "on",
	}
	for name, values := range fixedSettings {
		settings[name] = values[0]
	}
	return settings
}

// sendParameterStatus reports the settings that drivers read. The library's server_version is not in PostgreSQL's form.
func (s *session) sendParameterStatus() error {
	for _, name := range []string{"server_version", "DateStyle", "IntervalStyle", "TimeZone", "integer_datetimes", "standard_conforming_strings"} {
		s.writer.Start(types.ServerParameterStatus)
		s.writer.AddString(name + "\x00" + s.settings[strings.ToLower(name)] + "\x00")
		if err := s.writer.End(); err != nil {
			return err
		}
	}
	return nil
}

// setSetting validates a setting and stores it for SHOW. Only statement_timeout has an effect.
func (s *session) setSetting(name, setting string) error {
	if allowed, fixed := fixedSettings[name]; fixed {
		if !slices.ContainsFunc(allowed, func(known string) bool { return strings.EqualFold(known, setting) }) {
			return fmt.Errorf("invalid value %q for %s: expected %s", setting, name, allowed[0])
		}
		return nil
	}
	if _, err := parseTimeout(setting); name == "statement_timeout" && err != nil {
		return err
	}
	if _, known := s.settings[name]; !known && len(s.settings) >= maxSettings {
		return fmt.Errorf("a session may have at most %d settings", maxSettings)
	}
	s.settings[name] = setting
	return nil
}

// resetSetting restores the named setting to its initial value, or all settings if name is empty.
func (s *session) resetSetting(name string) {
	if name == "" {
		s.settings = maps.Clone(s.initialSettings)
	} else if initial, known := s.initialSettings[name]; known {
		s.settings[name] = initial
	} else {
		delete(s.settings, name)
	}
}

func parseTimeout(setting string) (time.Duration, error) {
	duration := setting
	if strings.Trim(setting, "0123456789") == "" {
		duration += "ms"
	}
	timeout, err := time.ParseDuration(strings.NewReplacer(" ", "", "min", "m").Replace(duration))
	if err != nil || timeout < 0 {
		return 0, fmt.Errorf("invalid value %q for statement_timeout: expected milliseconds, or a duration such as '30s' or '5min'", setting)
	}
	return timeout, nil
}
