// What eslint checks in all of the project's JavaScript and TypeScript, layout included.
// Paths are from the top of the project, where .ci/lint runs it.

import js from "@eslint/js";
import stylistic from "@stylistic/eslint-plugin";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

const browserFiles = ["client/map/**"];

export default defineConfig(
  js.configs.recommended,
  stylistic.configs.customize({
    arrowParens: true,
    braceStyle: "1tbs",
    quoteProps: "as-needed",
    quotes: "double",
    semi: true,
  }),
  {
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: {
      "@stylistic/max-len": ["error", { code: 100, ignoreUrls: true }],
      "@stylistic/quotes": ["error", "double", { avoidEscape: true }],
      eqeqeq: "error",
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { ignores: browserFiles, languageOptions: { globals: globals.node } },
  { files: browserFiles, languageOptions: { globals: globals.browser } },
  // These hand functions to a browser to run.
  { files: ["tests/client/map/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["**/*.{ts,mts,cts}"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: process.cwd() } },
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
);
