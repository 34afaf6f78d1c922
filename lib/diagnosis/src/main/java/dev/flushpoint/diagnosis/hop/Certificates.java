package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.Requests.Certificate;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.probe.Tally;
import dev.flushpoint.diagnosis.request.Addresses;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Judges the certificates that the client's requests were shown. */
record Certificates(DiagnosisInput input, Check.Report report) {
    private static final FindingType WRONG_NAME =
            FindingType.error("CertificateWrongName", "The server's certificate is not for this host.");
    private static final FindingType EXPIRED =
            FindingType.error("CertificateExpired", "The server's certificate has expired, or is not valid yet.");
    private static final FindingType UNTRUSTED = FindingType.error(
            "CertificateUntrusted",
            "The server's certificate does not lead to an authority that the plugin's machine trusts.");

    static final List<FindingType> CODES = List.of(WRONG_NAME, EXPIRED, UNTRUSTED);

    /** Returns what was checked, if nothing is wrong. */
    Optional<String> run() {
        List<Certificate> shown = Tally.ofClient(input).all().stream()
                .flatMap(sent -> Stream.ofNullable(sent.certificate()))
                .distinct()
                .toList();
        // A balancer in front of the nodes can show the client another certificate.
        boolean standIn = input.request().fromOutside().isEmpty()
                && Tally.ofClient(input).every(sent -> sent.to() == PodProbe.Destination.NodePort)
                && input.request().throughController();
        String host = input.request().target().name();
        for (Certificate certificate : shown) {
            Instant from = Instant.ofEpochSecond(certificate.notBefore());
            Instant until = Instant.ofEpochSecond(certificate.notAfter());
            String what = Text.printable("the certificate from %s for %s"
                    .formatted(
                            certificate.issuer(),
                            certificate.names().isEmpty() ? "no name" : String.join(", ", certificate.names())));
            if (!certificate.fits()) {
                report.add(
                        WRONG_NAME.unless(standIn),
                        "%s was shown for %s".formatted(what, host),
                        secret(host),
                        "Give the route a certificate for this host. A controller shows its default one if the Secret is missing, is invalid, or is in another namespace.");
            } else if (input.now().isAfter(until) || input.now().isBefore(from)) {
                report.add(
                        EXPIRED.unless(standIn),
                        "%s is valid from %s until %s".formatted(what, from, until),
                        secret(host),
                        "Renew the certificate. If that was done, the server has not loaded the new one.");
            } else if (Boolean.FALSE.equals(certificate.trusted())) {
                report.add(
                        UNTRUSTED.unless(!certificate.issuerLeftOut()),
                        what
                                + (certificate.issuerLeftOut()
                                        ? " came without its issuer's certificate"
                                        : " is not trusted"),
                        "Have the server send the whole chain. If the clients trust a private authority, add --cacert FILE.");
            } else {
                continue;
            }
            return Optional.empty();
        }
        return shown.stream()
                .findFirst()
                .map(certificate -> "the certificate fits%s"
                        .formatted(
                                certificate.trusted() == null
                                        ? ", and its issuer was not checked"
                                        : " and is trusted"));
    }

    private Stream<String> secret(String host) {
        return input.routes().ingresses().stream()
                .limit(1)
                .filter(_ -> input.request().throughController())
                .map(ingress -> ingress.getSpec().getTls().stream()
                        .filter(tls -> tls.getHosts().stream().anyMatch(own -> Addresses.hostFits(own, host)))
                        .map(tls -> "the Ingress names the Secret " + tls.getSecretName())
                        .findFirst()
                        .orElse("the Ingress's tls section does not list this host"));
    }
}
