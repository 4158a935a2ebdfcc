// The page's one client. Addresses are relative, because a brand's page is served under a prefix.

import { Client } from "./lib/index.js";
import { sightings } from "./sightings.js";

export const service = new Client({ url: new URL(".", import.meta.url), token: "", sightings });
