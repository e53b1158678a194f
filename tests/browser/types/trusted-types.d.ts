// As much of Trusted Types as the page uses. A trusted URL goes wherever a string does.
interface Window {
  trustedTypes?: {
    createPolicy(name: string, rules: { createScriptURL(): string }): { createScriptURL(input: string): string };
  };
}
