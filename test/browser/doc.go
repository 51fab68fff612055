// Package browser tests the widget and the dashboard in Chromium, against real servers.
package browser
