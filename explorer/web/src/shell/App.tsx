import { Boxes } from "lucide-react";
import { useEffect } from "react";
import { useApi } from "../api/queries";
import { useToken } from "../api/token";
import type { Info } from "../api/types";
import { NewProfilePage } from "../cluster/NewProfilePage";
import { ServicesPage } from "../cluster/ServicesPage";
import { SessionsPage } from "../cluster/SessionsPage";
import { ProfilePage } from "../profile/ProfilePage";
import { InfoContext } from "../state/context";
import { update, useFields } from "../state/store";
import { Await } from "../ui/Await";
import { Notice } from "../ui/Notice";
import { SignIn } from "./SignIn";
import { TopBar } from "./TopBar";

const PAGES = { profile: ProfilePage, sessions: SessionsPage, services: ServicesPage, new: NewProfilePage };

export function App() {
  const { token, refusal } = useToken();
  return refusal ? <SignIn refusal={refusal} /> : <SignedIn key={token} />;
}

function SignedIn() {
  return (
    <Await remote={useApi("info", {})}>
      {(info) => (
        <InfoContext value={info}>
          <Pages info={info} />
        </InfoContext>
      )}
    </Await>
  );
}

function Pages({ info }: { info: Info }) {
  const { page: wanted, namespace, side } = useFields("page", "namespace", "side");
  const inCluster = info.mode !== "files";
  const nothingOpen = wanted === "profile" && side.sources.length === 0;
  const page = !inCluster ? "profile" : nothingOpen ? "sessions" : wanted;
  const Page = PAGES[page];
  // A bare address starts in the kubeconfig's namespace. On the list of sessions, no namespace means all.
  const start = inCluster && namespace === "" && wanted !== "sessions" ? info.namespace : "";

  useEffect(() => {
    if (start !== "") update({ namespace: start }, "replace");
  }, [start]);

  if (start !== "") return null;
  return (
    <>
      <TopBar page={page} />
      {inCluster && namespace === "" && page !== "sessions" ? (
        <Notice
          icon={Boxes}
          title="Choose a namespace"
          detail="This page shows one namespace at a time. Pick it at the top."
        />
      ) : (
        <Page key={namespace} />
      )}
    </>
  );
}
