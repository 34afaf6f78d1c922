package dev.flushpoint.diagnosis.risk;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.DiagnosisInput;
import dev.flushpoint.diagnosis.check.FindingType;
import io.fabric8.kubernetes.api.model.PodIP;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds clients that would keep using a pod's address after the pod is gone. */
public final class StaleAddressRisk extends Check {
    private static final FindingType IN_ENV = FindingType.warning(
            "PodAddressInEnv", "A backend pod's address is written into an environment variable, and will change.");
    private static final FindingType JVM =
            FindingType.warning("JvmCachesDnsForever", "A JVM in the namespace is told to cache DNS answers for ever.");
    private static final Pattern FOREVER =
            Pattern.compile("(networkaddress\\.cache\\.ttl|sun\\.net\\.inetaddr\\.ttl)=-\\d");

    public StaleAddressRisk() {
        super(Source.Api, IN_ENV, JVM);
    }

    /** A variable's value may be a secret, so only its name is reported. */
    @Override
    public void run(DiagnosisInput input, Report report) {
        Set<String> addresses = input.selected().stream()
                .filter(pod -> !Boolean.TRUE.equals(pod.getSpec().getHostNetwork()))
                .flatMap(pod -> pod.getStatus().getPodIPs().stream())
                .map(PodIP::getIp)
                .collect(Collectors.toSet());
        Pattern address = Pattern.compile("\\d+(\\.\\d+){3}|\\p{XDigit}*(:\\p{XDigit}*){2,7}");
        report.add(
                IN_ENV,
                variables(
                                input,
                                value -> address.matcher(value)
                                        .results()
                                        .anyMatch(match -> addresses.contains(match.group())))
                        .toList(),
                "Use the Service's name, %s, there.".formatted(input.name()));
        report.add(
                JVM,
                Stream.concat(
                                variables(input, FOREVER.asPredicate()),
                                input.pods().stream()
                                        .filter(pod -> pod.getSpec().getContainers().stream()
                                                .flatMap(container -> Stream.concat(
                                                        container.getCommand().stream(), container.getArgs().stream()))
                                                .anyMatch(FOREVER.asPredicate()))
                                        .map(pod -> "the command of " + DiagnosisInput.nameOf(pod)))
                        .toList(),
                "Set that TTL to 30 seconds or less.");
    }

    private static Stream<String> variables(DiagnosisInput input, Predicate<String> value) {
        return input.pods().stream()
                .flatMap(pod -> pod.getSpec().getContainers().stream()
                        .flatMap(container -> container.getEnv().stream())
                        .filter(variable -> variable.getValue() != null && value.test(variable.getValue()))
                        .map(variable -> variable.getName() + " in " + DiagnosisInput.nameOf(pod)));
    }
}
