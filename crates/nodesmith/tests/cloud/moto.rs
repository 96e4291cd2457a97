//! `facts eks`, `publish` and `launch` against moto, which also checks the signatures.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};

use nodesmith_formats::base64;
use serde_json::{Value, json};

use crate::sandbox::{Ran, Sandbox, example, isolated};
use crate::server::{self, Answer, Request};
use crate::stand_in::Fault;

const POOL: &str = "pool.yaml --cluster cluster.json --machine m7i.xlarge";
const TEMPLATE: &str = "nodesmith-shop-general";

/// Stands before moto, to inject faults and to supply what moto lacks.
#[derive(Default)]
struct Front {
    port: u64,
    image: String,
    /// The next request for this action meets this fault.
    fault: Option<(&'static str, Fault)>,
    /// EC2 answers a client token that it knows with the first answer.
    answers: HashMap<String, Answer>,
    actions: Vec<String>,
    program: u32,
}

impl Front {
    fn receive(&mut self, request: &Request) -> Option<Answer> {
        let (action, token) = (request.form("Action"), request.form("ClientToken"));
        let fault = self.fault.take_if(|(wanted, _)| *wanted == action).map(|(_, fault)| fault);
        let refusal = |status, code| {
            Answer::new(
                status,
                format!("<Response><Errors><Error><Code>{code}</Code></Error></Errors></Response>"),
            )
        };
        match fault {
            Some(Fault::Throttle(_)) => return Some(refusal(503, "RequestLimitExceeded")),
            Some(Fault::Refuse(status)) => return Some(refusal(status, "Injected")),
            Some(Fault::Expire) => return Some(refusal(400, "RequestExpired")),
            Some(Fault::HangUpBefore) => return None,
            _ if request.form("Filter.1.Name") == "client-token" => {
                let made = self.answers.get(&request.form("Filter.1.Value.1"));
                let item = made.map(|it| {
                    it.body.rsplit("?>").next().unwrap().replace("RunInstancesResponse", "item")
                });
                let found =
                    format!("<R><reservationSet>{}</reservationSet></R>", item.unwrap_or_default());
                return Some(Answer::new(200, found));
            }
            _ if request.body.contains(
                "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/",
            ) =>
            {
                return Some(Answer::new(200, json!({"Parameter": {"Value": self.image}})));
            }
            _ => {}
        }
        let answer = self.answers.get(&token).cloned().unwrap_or_else(|| {
            self.actions.push(action);
            self.forward(request)
        });
        if !token.is_empty() && answer.status == 200 {
            self.answers.insert(token, answer.clone());
        }
        match fault {
            Some(Fault::FailAfter) => Some(refusal(500, "InternalError")),
            Some(Fault::HangUpAfter) => None,
            Some(Fault::Signal(name)) => {
                nodesmith_testbed::run(
                    Command::new("sh").args(["-c", &format!("kill -s {name} {}", self.program)]),
                    "",
                );
                Some(answer)
            }
            _ => Some(answer),
        }
    }

    fn forward(&self, Request { method, target, headers, body }: &Request) -> Answer {
        let mut moto = TcpStream::connect(format!("127.0.0.1:{}", self.port)).unwrap();
        let headers: String =
            headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        moto.write_all(format!("{method} {target} HTTP/1.0\r\n{headers}\r\n{body}").as_bytes())
            .unwrap();
        let mut text = String::new();
        moto.read_to_string(&mut text).unwrap();
        Answer::new(
            text.split(' ').nth(1).unwrap().parse().unwrap(),
            text.split_once("\r\n\r\n").unwrap().1,
        )
    }
}

struct Account {
    sandbox: Sandbox,
    ids: Value,
    front: Arc<Mutex<Front>>,
    python: Child,
    lines: BufReader<ChildStdout>,
}

fn next_json(lines: &mut impl BufRead) -> Value {
    serde_json::from_str(&lines.lines().next().expect("moto has ended").unwrap()).unwrap()
}

impl Account {
    /// With `pool.yaml` and `cluster.json` in its sandbox.
    fn open() -> Self {
        let front = Arc::<Mutex<Front>>::default();
        let shared = Arc::clone(&front);
        let mut sandbox =
            Sandbox::new(&server::serve(None, move |it| shared.lock().unwrap().receive(it)).url);
        let mut python = sandbox.python();
        python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cloud/aws_account.py"));
        python
            .envs([("MOTO_EC2_LOAD_DEFAULT_AMIS", "false"), ("AWS_EC2_METADATA_DISABLED", "true")])
            .stdin(Stdio::piped())
            .stderr(Stdio::inherit());
        let mut python = python.spawn().unwrap();
        let mut lines = BufReader::new(python.stdout.take().unwrap());
        let ids = next_json(&mut lines);
        let image = ids["images"][0].as_str().unwrap().into();
        *front.lock().unwrap() =
            Front { port: ids["port"].as_u64().unwrap(), image, ..Front::default() };
        sandbox.set("AWS_ACCESS_KEY_ID", ids["key"]["AccessKeyId"].as_str().unwrap());
        sandbox.set("AWS_SECRET_ACCESS_KEY", ids["key"]["SecretAccessKey"].as_str().unwrap());

        // moto's CA is no certificate.
        let mut facts = sandbox.run("facts eks shop --region us-west-2").exits(0).json();
        let real: Value = serde_json::from_str(&example("eks/cluster.json")).unwrap();
        facts["cluster"]["certificateAuthority"] = real["cluster"]["certificateAuthority"].clone();
        sandbox.write("cluster.json", facts);
        sandbox.write("pool.yaml", example("eks/karpenter.yaml"));
        Self { sandbox, ids, front, python, lines }
    }

    fn ec2(&mut self, method: &str, parameters: Value) -> Value {
        writeln!(self.python.stdin.as_ref().unwrap(), "{}", json!(["ec2", method, parameters]))
            .unwrap();
        next_json(&mut self.lines)
    }

    fn run(&self, line: &str, fault: Option<(&'static str, Fault)>) -> Ran {
        let mut front = self.front.lock().unwrap();
        let child = self.sandbox.command(line).spawn().unwrap();
        (front.program, front.fault) = (child.id(), fault);
        drop(front);
        let ran: Ran = child.wait_with_output().unwrap().into();
        assert!(
            self.front.lock().unwrap().fault.is_none(),
            "{fault:?} was not reached: {}",
            ran.err
        );
        ran
    }

    fn edit(&self, old: &str, new: &str) {
        self.sandbox.write("pool.yaml", example("eks/karpenter.yaml").replace(old, new));
    }

    fn writes(&self) -> usize {
        let is_write = |action: &&String| {
            ["Create", "Modify", "Run", "Terminate"].iter().any(|it| action.starts_with(it))
        };
        self.front.lock().unwrap().actions.iter().filter(is_write).count()
    }

    fn live(&mut self) -> Value {
        let request = json!({"LaunchTemplateName": TEMPLATE, "Versions": ["$Default"]});
        self.ec2("describe_launch_template_versions", request)["LaunchTemplateVersions"][0].take()
    }

    fn running(&mut self) -> Vec<Value> {
        let filter = json!({"Filters": [{"Name": "instance-state-name", "Values": ["running"]}]});
        let found = self.ec2("describe_instances", filter);
        found["Reservations"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["Instances"][0].clone())
            .collect()
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.python.kill().and_then(|()| self.python.wait()).unwrap();
    }
}

#[test]
#[ignore = "needs moto"]
fn a_template_gets_a_version_only_when_it_changes() {
    isolated(|| {
        let mut account = Account::open();
        let publish = format!("publish {POOL} --yes");
        account
            .run(&format!("publish {POOL}"), None)
            .exits(2)
            .says("create it")
            .says("pass `--yes`");
        let requests = account.run(&format!("{publish} --dry-run"), None).exits(0).json();
        assert_eq!(
            requests["requests"][0]["parameters"]["LaunchTemplateData.UserData"],
            "********"
        );
        assert_eq!(account.writes(), 0);

        account
            .run(&publish, Some(("CreateLaunchTemplate", Fault::HangUpAfter)))
            .exits(0)
            .says("version 1");
        account.run(&publish, None).exits(0).says("version 1 is up to date");
        assert_eq!(account.writes(), 1);
        let mut live = account.live()["LaunchTemplateData"].take();
        let user_data =
            String::from_utf8(base64::decode(live["UserData"].as_str().unwrap()).unwrap()).unwrap();
        for mark in
            ["karpenter.sh/unregistered", "karpenter.sh/nodepool", "karpenter.k8s.aws/ec2nodeclass"]
        {
            assert!(!user_data.contains(mark) && !live.to_string().contains(mark), "{mark}");
        }
        // What boto3 reads back is what `render` writes for the AWS CLI.
        let [group, image] =
            [&account.ids["group"], &account.ids["images"][0]].map(|it| it.as_str().unwrap());
        let render = format!(
            "render {POOL} -o launch-template --security-group {group} --instance-profile shop-nodes --image {image}"
        );
        let mut rendered = account.run(&render, None).exits(0).json()["LaunchTemplateData"].take();
        for data in [&mut live, &mut rendered] {
            data.as_object_mut()
                .unwrap()
                .retain(|key, _| !["UserData", "TagSpecifications"].contains(&key.as_str()));
        }
        assert_eq!(live, rendered);

        account.edit("storefront", "checkout");
        account
            .run(&publish, Some(("CreateLaunchTemplateVersion", Fault::Signal("KILL"))))
            .says("~ UserData")
            .says("checkout");
        account.run(&publish, None).exits(0).says("make version 2 the default");
        assert_eq!((account.writes(), &account.live()["VersionNumber"]), (3, &json!(2)));

        for (term, index) in [("name: node-*", 1), ("ssmParameter: /shop/image", 0)] {
            account.edit("- alias: al2023@latest", &format!("- {term}\n  amiFamily: AL2023"));
            account.run(&publish, None).exits(0).says("~ ImageId: ami-");
            assert_eq!(
                account.live()["LaunchTemplateData"]["ImageId"],
                account.ids["images"][index]
            );
        }
        account.edit("discovery: shop", "discovery: other");
        account.run(&publish, None).exits(2).says("no security group in us-west-2");

        let (theirs, writes) = (
            json!({"LaunchTemplateName": "nodesmith-shop-theirs", "LaunchTemplateData": {"KeyName": "k"}}),
            account.writes(),
        );
        account.ec2("create_launch_template", theirs);
        account.edit("name: general", "name: theirs");
        account.run(&publish, None).exits(2).says("nodesmith did not create it");
        assert_eq!(account.writes(), writes);
        account.sandbox.set("AWS_SECRET_ACCESS_KEY", "wrong");
        account.run(&publish, None).exits(2).says("AuthFailure");
    });
}

#[test]
#[ignore = "needs moto"]
fn instances_start_once_whatever_happens_to_the_requests() {
    isolated(|| {
        let mut account = Account::open();
        let launch = |count: usize| format!("launch {POOL} --yes --count {count}");
        account.run(&launch(1), None).exits(2).says("run `nodesmith publish` first");
        account.run(&format!("publish {POOL} --yes"), None).exits(0);
        let zones = "requirements:\n        - {key: topology.kubernetes.io/zone, operator: NotIn, values: [us-west-2b]}";
        account.edit("requirements:", zones);
        account.run(&format!("launch {POOL}"), None).exits(2).says("+ general-1");
        account
            .run(&launch(2), None)
            .exits(0)
            .says("kubectl drain ip-10-0-")
            .says("aws ec2 terminate-instances");
        let running = account.running();
        let subnets: Vec<_> = running.iter().map(|it| &it["SubnetId"]).collect();
        assert!(
            subnets.len() == 2
                && [0, 2].iter().all(|zone| subnets.contains(&&account.ids["subnets"][zone]))
        );
        assert!(running[0]["Tags"].to_string().contains("kubernetes.io/cluster/shop"));

        let faults = [
            Fault::Throttle(0),
            Fault::Expire,
            Fault::FailAfter,
            Fault::HangUpBefore,
            Fault::HangUpAfter,
            Fault::Signal("KILL"),
        ];
        for (fault, count) in faults.into_iter().zip(3..) {
            let ran = account.run(&launch(count), Some(("RunInstances", fault)));
            assert!(ran.code.is_none_or(|code| code == 0), "{ran:?}");
            ran.says(&format!("nodesmith:node={TEMPLATE}/general-{count}"));
            account.run(&launch(count), None).exits(0);
            assert_eq!(account.running().len(), count, "{fault:?}");
        }
        account
            .run(&launch(9), Some(("RunInstances", Fault::Refuse(400))))
            .exits(2)
            .says("nothing of it is left");
        account
            .run(&launch(9), Some(("RunInstances", Fault::Signal("INT"))))
            .exits(2)
            .says("removing i-");
        assert_eq!(account.running().len(), 8);

        // EC2 still knows the token of the instance that was just terminated.
        for answer in account.front.lock().unwrap().answers.values_mut() {
            answer.body = answer.body.replace("<name>pending<", "<name>terminated<");
        }
        account.run(&launch(9), None).exits(0);
        assert_eq!(account.running().len(), 9);
        account.edit("storefront", "checkout");
        account.run(&launch(10), None).exits(2).says("holds other user data");
    });
}
