import js from "@eslint/js";

export default [
  { ignores: ["assets/uplot"] },
  js.configs.recommended,
  // tsc knows the browser's globals, and finds undefined names.
  { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } },
];
