//! GLUE 1.3 and 2.

use crate::check;

/// An LDIF entry, with `;` between its lines.
fn entry(text: &str) -> String {
    text.replace("; ", "\n") + "\n\n"
}

pub fn queue(id: &str, status: &str, waiting: u64) -> String {
    entry(&format!(
        "dn: GlueCEUniqueID={id},o=grid; GlueCEUniqueID: {id}; GlueForeignKey: GlueClusterUniqueID=c; GlueCEStateStatus: {status}; \
         GlueCEInfoTotal\n CPUs: 100; GlueCEStateFreeCPUs: 70; GlueCEStateRunningJobs: 10; GlueCEStateWaitingJobs: {waiting}"
    ))
}

#[test]
fn glue_1() {
    let (open, view) = (
        queue("a", "Production", 1),
        entry(
            "dn: GlueVOViewLocalID=v, GlueCEUniqueID=a,o=grid; GlueVOViewLocalID: v; GlueCEAccessControlBaseRule:: Vk86dm8uZXhhbXBsZS5vcmc=; GlueCEStateRunningJobs: 4",
        ),
    );
    let installed = entry(
        "dn: GlueSubClusterUniqueID=Big Nodes,GlueClusterUniqueID=c,o=grid; GlueSubClusterUniqueID: Big Nodes; GlueSubClusterLogicalCPUs: 120",
    );
    for (text, wanted) in [
        (
            open.clone() + &queue("b", "Closed", 2),
            "cpus=100 cpus_claimed=30 cpus_free=70 jobs_running=20 jobs_idle=3 jobs_held=- machines=- memory_mib=-",
        ),
        (format!("version: 1\n# a comment\n{open}{view}"), "jobs_running=10 @vo.example.org=4"),
        (open.clone() + &installed + &installed, "cpus=120 cpus_free=70 unknown=20 odd=0"),
        (open.clone() + &open.replace("o=grid", "mds-vo-name=again,o=grid"), "cpus=100 jobs_running=10"),
        (open.clone() + &queue("a", "Production", 5), "jobs_idle=1 odd=1"),
        (
            open.clone() + &queue("b", "Production", 0).replace(": 100", ": 80").replace(": 70", ": 80"),
            "cpus_claimed=30",
        ),
        (
            (open.clone() + &queue("b", "Production", 1))
                .replace("GlueCEStateStatus", "GlueCEName: long\nGlueCEStateStatus"),
            "jobs_running=10",
        ),
        (queue("a", "Production", 444_444).replace(": 100", ": 0").replace(": 10", ": 0"), "cpus=- jobs_running=-"),
        (queue("a", "Draining", 1), "drained=70 cpus_free=0"),
        (queue("a", "Closed", 1), "cpus=30 cpus_free=0 cpus_unavailable=70"),
        (queue("a", "Unknown", 1), "cpus=0 cpus_unavailable=100 jobs_running=0 odd=1"),
        (queue("a", "Production", 444_444), "cpus=100 cpus_free=- jobs_idle=- odd=1"),
    ] {
        check(&[&text], wanted);
    }
}

#[test]
fn glue_2() {
    let part = |dn: &str, rest: &str| entry(&format!("dn: {dn}GLUE2ServiceID=s,o=glue; {rest}"));
    let share = |id: &str, state: &str| {
        let own = format!(
            "GLUE2ComputingShareServingState: {state}; GLUE2ComputingShareRunningJobs: 3; GLUE2ComputingShareWaitingJobs: 2; GLUE2ComputingShareUsedSlots: 6"
        );
        part(&format!("GLUE2ShareID={id},"), &own)
            + &part(&format!("GLUE2PolicyID=p,GLUE2ShareID={id},"), &format!("GLUE2PolicyRule: VO:{id}"))
    };
    let shares = share("atlas", "production") + &share("cms", "closed");
    let environment = part(
        "GLUE2ResourceID=e,",
        "GLUE2ExecutionEnvironmentLogicalCPUs: 8; GLUE2ExecutionEnvironmentTotalInstances: 5",
    );
    let manager = part(
        "GLUE2ManagerID=m,",
        "GLUE2ComputingManagerTotalLogicalCPUs: 32; GLUE2ComputingManagerSlotsUsedByLocalJobs: 1; GLUE2ComputingManagerSlotsUsedByGridJobs: 19",
    );
    let service =
        |more: &str| part("", &format!("GLUE2ComputingServiceTotalJobs: 4; GLUE2ComputingServiceRunningJobs: 4{more}"));
    for (text, wanted) in [
        (shares.clone() + &environment, "cpus=40 cpus_claimed=12 cpus_free=28 jobs_running=6 jobs_idle=4 @atlas=3"),
        (shares.clone() + &environment + &manager, "cpus=32 cpus_claimed=20 odd=1"),
        (shares.clone() + &manager + &queue("a", "Production", 1), "cpus=32"),
        (shares.clone() + &service(""), "cpus=- jobs_running=4"),
        (
            shares.clone()
                + &manager
                + &service("; GLUE2EntityCreationTime: 2020-01-01T00:00:00Z; GLUE2EntityValidity: 600"),
            "cpus=0 cpus_unavailable=32 odd=1",
        ),
    ] {
        check(&[&text], wanted);
    }
}
