<?xml version="1.0" encoding="UTF-8"?>
<ruleset name="reckon">
  <rule ref="PSR12"/>
  <rule ref="Generic.PHP.Syntax"/>
  <rule ref="Generic.PHP.RequireStrictTypes"/>
</ruleset>
