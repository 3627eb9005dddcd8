-- Argo CD's health of a ProfileSession or ProfileSchedule, by the same rules as kstatus.
local status = obj.status or {}
if status.observedGeneration == obj.metadata.generation then
  for _, condition in ipairs(status.conditions or {}) do
    if condition.status == "True" then
      if condition.type == "Ready" then
        return {status = "Healthy", message = condition.message}
      elseif condition.type == "Stalled" then
        return {status = "Degraded", message = condition.message}
      elseif condition.type == "Reconciling" then
        return {status = "Progressing", message = condition.message}
      end
    end
  end
end
return {status = "Progressing", message = "waiting for the podprof operator"}
