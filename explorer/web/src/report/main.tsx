import "../styles/shared.css";
import type { OfflineData } from "../api/types";
import { mount } from "../shell/mount";
import { Report } from "./Report";

void mount(<Report data={JSON.parse(document.getElementById("report")?.textContent ?? "") as OfflineData} />);
