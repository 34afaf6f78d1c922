package dev.flushpoint.e2e.lab;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** Services of every variant that kube-proxy treats differently, and constant change behind them. */
public final class Churn {
    private static final String PORT = "ports: [{port: 80, targetPort: 8080}]";
    private static final List<String> VARIANTS = List.of(
            PORT,
            "clusterIP: None, " + PORT,
            "type: ExternalName, externalName: example.invalid",
            "type: NodePort, externalTrafficPolicy: Local, " + PORT,
            "internalTrafficPolicy: Local, " + PORT,
            "type: NodePort, internalTrafficPolicy: Local, " + PORT,
            "sessionAffinity: ClientIP, " + PORT,
            "trafficDistribution: PreferSameNode, " + PORT,
            "ipFamilyPolicy: RequireDualStack, type: NodePort, " + PORT,
            "externalIPs: [198.18.1.1], " + PORT,
            "ports: [{name: a, port: 53, protocol: UDP}, {name: b, port: 53}]");

    private Churn() {}

    /** Returns the number of changes made. */
    public static int run(Duration length) {
        RandomGenerator random = new SplittableRandom(1);
        Lab.apply("""
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: churn, namespace: churn}
            spec:
              replicas: 3
              selector: {matchLabels: {app: churn}}
              template:
                metadata: {labels: {app: churn}}
                spec:
                  terminationGracePeriodSeconds: 2
                  containers: [{name: idle, image: "flushpoint.test/pause:lab"}]
            """.transform(deployment ->
                        "---\n{apiVersion: v1, kind: Namespace, metadata: {name: churn}}\n---\n" + deployment))
                .ok();
        int changes = 0;
        try {
            IntStream.rangeClosed(0, VARIANTS.size()).forEach(Churn::create);
            for (Instant end = Instant.now().plus(length); Instant.now().isBefore(end); changes++) {
                int variant = random.nextInt(VARIANTS.size() + 1);
                switch (random.nextInt(6)) {
                    case 0 -> Lab.kubectl("-n", "churn", "rollout", "restart", "deployment/churn");
                    case 1 ->
                        Lab.kubectl("-n", "churn", "scale", "deployment/churn", "--replicas=" + random.nextInt(6))
                                .ok();
                    case 2 ->
                        Lab.kubectl("-n", "churn", "delete", "service", "variant-" + variant, "--ignore-not-found")
                                .ok();
                    default -> create(variant);
                }
                LockSupport.parkNanos(Duration.ofMillis(random.nextInt(random.nextInt(8) == 0 ? 6_000 : 600))
                        .toNanos());
            }
        } finally {
            Lab.kubectl("-n", "churn", "delete", "deployments,services,pods", "--all")
                    .ok();
        }
        return changes;
    }

    /** One past the last variant is a Service for another proxy. */
    private static void create(int variant) {
        Lab.apply(
                        "---\n{apiVersion: v1, kind: Service, metadata: {name: variant-%d, namespace: churn, labels: {%s}}, spec: {selector: {app: churn}, %s}}"
                                .formatted(
                                        variant,
                                        variant == VARIANTS.size()
                                                ? "service.kubernetes.io/service-proxy-name: other"
                                                : "",
                                        VARIANTS.get(variant % VARIANTS.size())))
                .ok();
    }
}
