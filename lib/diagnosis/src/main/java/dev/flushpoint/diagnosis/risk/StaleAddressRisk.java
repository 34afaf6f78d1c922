package dev.flushpoint.diagnosis.risk;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.Clients;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds clients that would keep using a pod's address after the pod is gone. */
public final class StaleAddressRisk extends Check {
    private final FindingType podAddressInEnv = warning(
            "PodAddressInEnv", "A backend pod's address is written into an environment variable, and will change.");
    private final FindingType jvmCachesDnsForever =
            warning("JvmCachesDnsForever", "A JVM in the namespace is told to cache DNS answers for ever.");
    private static final Pattern FOREVER =
            Pattern.compile("(networkaddress\\.cache\\.ttl|sun\\.net\\.inetaddr\\.ttl)=-\\d");

    /** A variable's value may be a secret, so only its name is reported. */
    @Override
    public void run(DiagnosisInput input, Report report) {
        Set<String> addresses = input.selected().stream()
                .filter(pod -> !Clients.hostNetwork(pod))
                .flatMap(DiagnosisInput::ips)
                .collect(Collectors.toSet());
        Pattern address = Pattern.compile("\\d+(\\.\\d+){3}|\\p{XDigit}*(:\\p{XDigit}*){2,7}");
        List<String> pinned = new ArrayList<>();
        Set<String> caching = new LinkedHashSet<>();
        for (Pod pod : input.pods()) {
            String name = DiagnosisInput.nameOf(pod);
            for (Container container : pod.getSpec().getContainers()) {
                for (EnvVar variable : container.getEnv()) {
                    String value = requireNonNullElse(variable.getValue(), "");
                    if (address.matcher(value).results().anyMatch(match -> addresses.contains(match.group()))) {
                        pinned.add(variable.getName() + " in " + name);
                    }
                    if (FOREVER.matcher(value).find()) {
                        caching.add(variable.getName() + " in " + name);
                    }
                }
                if (Stream.concat(container.getCommand().stream(), container.getArgs().stream())
                        .anyMatch(FOREVER.asPredicate())) {
                    caching.add("the command of " + name);
                }
            }
        }
        report.add(podAddressInEnv, pinned, "Use the Service's name, %s, there.".formatted(input.name()));
        report.add(jvmCachesDnsForever, caching, "Set that TTL to 30 seconds or less.");
    }
}
