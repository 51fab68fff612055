package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strings"
	"text/template"
)

//go:embed chart.svg.tmpl
var chartTemplate string

// The chart's axis doubles at each step, and ends so many steps either side of 1.
const (
	chartSteps    = 4
	stepPixels    = 48
	evenX         = 720 // where reckon and the peer are level
	firstBarY     = 78
	barPitch      = 18
	maxLabelRunes = 76
)

func chartX(lead float64) int {
	return evenX + int(math.Round(stepPixels*max(-chartSteps, min(math.Log2(lead), chartSteps))))
}

type (
	bar struct {
		Label, Lead string
		Y, X, Width int
		GoalX       int // 0 if it has no goal
		Verdict     string
	}
	gridLine struct {
		Label string
		X     int
	}
)

// drawChart draws a bar for each result that has a peer.
func drawChart(results []result) ([]byte, error) {
	var chart struct {
		Bars           []bar
		Grid           []gridLine
		EvenX          int
		Bottom, Height int
	}
	for step := -chartSteps; step <= chartSteps; step++ {
		label := fmt.Sprintf("%dx", 1<<max(step, 0))
		if step < 0 {
			label = fmt.Sprint("1/", 1<<-step)
		}
		chart.Grid = append(chart.Grid, gridLine{label, chartX(math.Exp2(float64(step)))})
	}
	for i, r := range slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.Lead == 0 }) {
		end := chartX(r.Lead)
		b := bar{
			Label: chartLabel(r), Lead: formatRatio(r.Lead), Verdict: "missed",
			Y: firstBarY + i*barPitch, X: min(end, evenX), Width: max(end-evenX, evenX-end, 1),
		}
		if r.GoalLead > 0 {
			b.GoalX = chartX(r.GoalLead)
		}
		if r.Goal == "" {
			b.Verdict = "free"
		} else if r.Met {
			b.Verdict = "met"
		}
		chart.Bars = append(chart.Bars, b)
	}
	chart.EvenX, chart.Bottom = evenX, firstBarY+len(chart.Bars)*barPitch-barPitch/2
	chart.Height = chart.Bottom + 24
	var svg bytes.Buffer
	err := template.Must(template.New(chartFile).Parse(chartTemplate)).Execute(&svg, chart)
	return svg.Bytes(), err
}

func chartLabel(r result) string {
	label := []rune(strings.ReplaceAll(r.Work, "`", ""))
	if len(label) > maxLabelRunes {
		// Like lines differ at their ends.
		label = slices.Concat(label[:maxLabelRunes/2], []rune("…"), label[len(label)-maxLabelRunes/2:])
	}
	return string(label)
}
