<?xml version="1.0"?>
<!DOCTYPE classads SYSTEM "classads.dtd">
<classads>
<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="HeldJobs"><i>2</i></a>
    <a n="IdleJobs"><i>0</i></a>
    <a n="Machine"><s>ap2.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22480?addrs=127.0.0.1-22480&amp;alias=ap2.lab.example&gt;</s></a>
    <a n="MyType"><s>Submitter</s></a>
    <a n="Name"><s>alice@lab.example</s></a>
    <a n="RunningJobs"><i>0</i></a>
    <a n="ScheddName"><s>ap2.lab.example</s></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="Machine"><s>ap2.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22480?addrs=127.0.0.1-22480&amp;alias=ap2.lab.example&gt;</s></a>
    <a n="MyType"><s>Scheduler</s></a>
    <a n="Name"><s>ap2.lab.example</s></a>
    <a n="TotalHeldJobs"><i>2</i></a>
    <a n="TotalIdleJobs"><i>5</i></a>
    <a n="TotalRunningJobs"><i>2</i></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195523</i></a>
    <a n="Machine"><s>ap2.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22546?addrs=127.0.0.1-22546&amp;alias=ap2.lab.example&gt;</s></a>
    <a n="MyType"><s>DaemonMaster</s></a>
    <a n="Name"><s>ap2.lab.example</s></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="HeldJobs"><i>0</i></a>
    <a n="IdleJobs"><i>2</i></a>
    <a n="Machine"><s>ap2.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22480?addrs=127.0.0.1-22480&amp;alias=ap2.lab.example&gt;</s></a>
    <a n="MyType"><s>Submitter</s></a>
    <a n="Name"><s>group_chem.carol.jones@lab.example</s></a>
    <a n="RunningJobs"><i>1</i></a>
    <a n="ScheddName"><s>ap2.lab.example</s></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="HeldJobs"><i>0</i></a>
    <a n="IdleJobs"><i>3</i></a>
    <a n="Machine"><s>ap2.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22480?addrs=127.0.0.1-22480&amp;alias=ap2.lab.example&gt;</s></a>
    <a n="MyType"><s>Submitter</s></a>
    <a n="Name"><s>group_physics.cms.bob@lab.example</s></a>
    <a n="RunningJobs"><i>1</i></a>
    <a n="ScheddName"><s>ap2.lab.example</s></a>
</c>

<c>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195523</i></a>
    <a n="InstallDir"><s>C:\\Program Files\\Condor\\bin</s></a>
    <a n="Machine"><s>big.lab.example</s></a>
    <a n="Motto"><s>say "hi", then &lt;go&gt; &amp; stay</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22856?addrs=127.0.0.1-22856&amp;alias=big.lab.example&gt;</s></a>
    <a n="MyType"><s>StartD</s></a>
    <a n="Name"><s>big.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="Share"><s>\\\\files\\new\\table</s></a>
    <a n="Site"><s>Z\303\274rich \342\200\223 \346\235\261\344\272\254 \360\237\232\200</s></a>
    <a n="TotalCpus"><r>6.400000000000000E+01</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>131072</i></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195523</i></a>
    <a n="Machine"><s>big.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22246?addrs=127.0.0.1-22246&amp;alias=big.lab.example&gt;</s></a>
    <a n="MyType"><s>DaemonMaster</s></a>
    <a n="Name"><s>big.lab.example</s></a>
</c>

<c>
    <a n="Activity"><s>Idle</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="ChildCpus"><l><i>2</i><i>8</i><i>8</i></l></a>
    <a n="ChildGPUs"><l><i>0</i><i>0</i><i>0</i></l></a>
    <a n="ChildMemory"><l><i>2048</i><i>16384</i><i>16384</i></l></a>
    <a n="ChildName"><l><s>slot1_1@big.lab.example</s><s>slot1_2@big.lab.example</s><s>slot1_3@big.lab.example</s></l></a>
    <a n="ChildState"><l><s>Claimed</s><s>Claimed</s><s>Claimed</s></l></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>46</i></a>
    <a n="DaemonStartTime"><i>1798195523</i></a>
    <a n="GPUs"><i>0</i></a>
    <a n="InstallDir"><s>C:\\Program Files\\Condor\\bin</s></a>
    <a n="LoadAvg"><r>1.520000000000000E+00</r></a>
    <a n="Machine"><s>big.lab.example</s></a>
    <a n="Memory"><i>96256</i></a>
    <a n="Motto"><s>say "hi", then &lt;go&gt; &amp; stay</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22856?addrs=127.0.0.1-22856&amp;alias=big.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot1@big.lab.example</s></a>
    <a n="NumDynamicSlots"><i>3</i></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="PartitionableSlot"><b v="t"/></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="Share"><s>\\\\files\\new\\table</s></a>
    <a n="Site"><s>Z\303\274rich \342\200\223 \346\235\261\344\272\254 \360\237\232\200</s></a>
    <a n="SlotID"><i>1</i></a>
    <a n="SlotType"><s>Partitionable</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><b v="t"/></a>
    <a n="State"><s>Unclaimed</s></a>
    <a n="TotalCpus"><r>6.400000000000000E+01</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>131072</i></a>
    <a n="TotalSlotCpus"><i>64</i></a>
    <a n="TotalSlotGPUs"><i>0</i></a>
    <a n="TotalSlotMemory"><i>131072</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Activity"><s>Busy</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>2</i></a>
    <a n="DaemonStartTime"><i>1798195523</i></a>
    <a n="DynamicSlot"><b v="t"/></a>
    <a n="GPUs"><i>0</i></a>
    <a n="InstallDir"><s>C:\\Program Files\\Condor\\bin</s></a>
    <a n="LoadAvg"><r>0.0</r></a>
    <a n="Machine"><s>big.lab.example</s></a>
    <a n="Memory"><i>2048</i></a>
    <a n="Motto"><s>say "hi", then &lt;go&gt; &amp; stay</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22856?addrs=127.0.0.1-22856&amp;alias=big.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot1_1@big.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="RemoteUser"><s>alice@lab.example</s></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="Share"><s>\\\\files\\new\\table</s></a>
    <a n="Site"><s>Z\303\274rich \342\200\223 \346\235\261\344\272\254 \360\237\232\200</s></a>
    <a n="SlotID"><i>1</i></a>
    <a n="SlotType"><s>Dynamic</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><b v="t"/></a>
    <a n="State"><s>Claimed</s></a>
    <a n="TotalCpus"><r>6.400000000000000E+01</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>131072</i></a>
    <a n="TotalSlotCpus"><i>2</i></a>
    <a n="TotalSlotGPUs"><i>0</i></a>
    <a n="TotalSlotMemory"><i>2048</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Activity"><s>Busy</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>8</i></a>
    <a n="DaemonStartTime"><i>1798195523</i></a>
    <a n="DynamicSlot"><b v="t"/></a>
    <a n="GPUs"><i>0</i></a>
    <a n="InstallDir"><s>C:\\Program Files\\Condor\\bin</s></a>
    <a n="LoadAvg"><r>0.0</r></a>
    <a n="Machine"><s>big.lab.example</s></a>
    <a n="Memory"><i>16384</i></a>
    <a n="Motto"><s>say "hi", then &lt;go&gt; &amp; stay</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22856?addrs=127.0.0.1-22856&amp;alias=big.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot1_2@big.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="RemoteUser"><s>alice@lab.example</s></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="Share"><s>\\\\files\\new\\table</s></a>
    <a n="Site"><s>Z\303\274rich \342\200\223 \346\235\261\344\272\254 \360\237\232\200</s></a>
    <a n="SlotID"><i>1</i></a>
    <a n="SlotType"><s>Dynamic</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><b v="t"/></a>
    <a n="State"><s>Claimed</s></a>
    <a n="TotalCpus"><r>6.400000000000000E+01</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>131072</i></a>
    <a n="TotalSlotCpus"><i>8</i></a>
    <a n="TotalSlotGPUs"><i>0</i></a>
    <a n="TotalSlotMemory"><i>16384</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Activity"><s>Busy</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>8</i></a>
    <a n="DaemonStartTime"><i>1798195523</i></a>
    <a n="DynamicSlot"><b v="t"/></a>
    <a n="GPUs"><i>0</i></a>
    <a n="InstallDir"><s>C:\\Program Files\\Condor\\bin</s></a>
    <a n="LoadAvg"><r>0.0</r></a>
    <a n="Machine"><s>big.lab.example</s></a>
    <a n="Memory"><i>16384</i></a>
    <a n="Motto"><s>say "hi", then &lt;go&gt; &amp; stay</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22856?addrs=127.0.0.1-22856&amp;alias=big.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot1_3@big.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="RemoteUser"><s>alice@lab.example</s></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="Share"><s>\\\\files\\new\\table</s></a>
    <a n="Site"><s>Z\303\274rich \342\200\223 \346\235\261\344\272\254 \360\237\232\200</s></a>
    <a n="SlotID"><i>1</i></a>
    <a n="SlotType"><s>Dynamic</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><b v="t"/></a>
    <a n="State"><s>Claimed</s></a>
    <a n="TotalCpus"><r>6.400000000000000E+01</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>131072</i></a>
    <a n="TotalSlotCpus"><i>8</i></a>
    <a n="TotalSlotGPUs"><i>0</i></a>
    <a n="TotalSlotMemory"><i>16384</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="Machine"><s>both.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22641?addrs=127.0.0.1-22641&amp;alias=both.lab.example&gt;</s></a>
    <a n="MyType"><s>StartD</s></a>
    <a n="Name"><s>both.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="TotalCpus"><r>6.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>12288</i></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="Machine"><s>both.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22378?addrs=127.0.0.1-22378&amp;alias=both.lab.example&gt;</s></a>
    <a n="MyType"><s>DaemonMaster</s></a>
    <a n="Name"><s>both.lab.example</s></a>
</c>

<c>
    <a n="Activity"><s>Idle</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>1</i></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="GPUs"><i>0</i></a>
    <a n="LoadAvg"><r>1.000000000000000E+00</r></a>
    <a n="Machine"><s>both.lab.example</s></a>
    <a n="Memory"><i>2048</i></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22641?addrs=127.0.0.1-22641&amp;alias=both.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot1@both.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="SlotID"><i>1</i></a>
    <a n="SlotType"><s>Static</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><b v="t"/></a>
    <a n="State"><s>Unclaimed</s></a>
    <a n="TotalCpus"><r>6.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>12288</i></a>
    <a n="TotalSlotCpus"><i>1</i></a>
    <a n="TotalSlotGPUs"><i>0</i></a>
    <a n="TotalSlotMemory"><i>2048</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Activity"><s>Busy</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>1</i></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="GPUs"><i>0</i></a>
    <a n="LoadAvg"><r>0.0</r></a>
    <a n="Machine"><s>both.lab.example</s></a>
    <a n="Memory"><i>2048</i></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22641?addrs=127.0.0.1-22641&amp;alias=both.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot2@both.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="RemoteUser"><s>alice@lab.example</s></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="SlotID"><i>2</i></a>
    <a n="SlotType"><s>Static</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><b v="t"/></a>
    <a n="State"><s>Claimed</s></a>
    <a n="TotalCpus"><r>6.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>12288</i></a>
    <a n="TotalSlotCpus"><i>1</i></a>
    <a n="TotalSlotGPUs"><i>0</i></a>
    <a n="TotalSlotMemory"><i>2048</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Activity"><s>Idle</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="ChildCpus"><l><i>4</i></l></a>
    <a n="ChildGPUs"><l><i>0</i></l></a>
    <a n="ChildMemory"><l><i>1024</i></l></a>
    <a n="ChildName"><l><s>slot3_1@both.lab.example</s></l></a>
    <a n="ChildState"><l><s>Claimed</s></l></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>0</i></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="GPUs"><i>0</i></a>
    <a n="LoadAvg"><r>0.0</r></a>
    <a n="Machine"><s>both.lab.example</s></a>
    <a n="Memory"><i>7168</i></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22641?addrs=127.0.0.1-22641&amp;alias=both.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot3@both.lab.example</s></a>
    <a n="NumDynamicSlots"><i>1</i></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="PartitionableSlot"><b v="t"/></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="SlotID"><i>3</i></a>
    <a n="SlotType"><s>Partitionable</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><b v="t"/></a>
    <a n="State"><s>Unclaimed</s></a>
    <a n="TotalCpus"><r>6.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>12288</i></a>
    <a n="TotalSlotCpus"><i>4</i></a>
    <a n="TotalSlotGPUs"><i>0</i></a>
    <a n="TotalSlotMemory"><i>8192</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Activity"><s>Busy</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>4</i></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="DynamicSlot"><b v="t"/></a>
    <a n="GPUs"><i>0</i></a>
    <a n="LoadAvg"><r>5.200000000000000E-01</r></a>
    <a n="Machine"><s>both.lab.example</s></a>
    <a n="Memory"><i>1024</i></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22641?addrs=127.0.0.1-22641&amp;alias=both.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot3_1@both.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="RemoteUser"><s>alice@lab.example</s></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="SlotID"><i>3</i></a>
    <a n="SlotType"><s>Dynamic</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><b v="t"/></a>
    <a n="State"><s>Claimed</s></a>
    <a n="TotalCpus"><r>6.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>12288</i></a>
    <a n="TotalSlotCpus"><i>4</i></a>
    <a n="TotalSlotGPUs"><i>0</i></a>
    <a n="TotalSlotMemory"><i>1024</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="IdleJobs"><i>0</i></a>
    <a n="Machine"><s>cm.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22021?addrs=127.0.0.1-22021&amp;alias=cm.lab.example&gt;</s></a>
    <a n="MyType"><s>Collector</s></a>
    <a n="Name"><s>My Pool - 127.0.0.1@cm.lab.example</s></a>
    <a n="RunningJobs"><i>0</i></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195521</i></a>
    <a n="HeldJobs"><i>0</i></a>
    <a n="IdleJobs"><i>1</i></a>
    <a n="Machine"><s>cm.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22719?addrs=127.0.0.1-22719&amp;alias=cm.lab.example&gt;</s></a>
    <a n="MyType"><s>Submitter</s></a>
    <a n="Name"><s>alice@lab.example</s></a>
    <a n="RunningJobs"><i>4</i></a>
    <a n="ScheddName"><s>cm.lab.example</s></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195521</i></a>
    <a n="Machine"><s>cm.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22719?addrs=127.0.0.1-22719&amp;alias=cm.lab.example&gt;</s></a>
    <a n="MyType"><s>Scheduler</s></a>
    <a n="Name"><s>cm.lab.example</s></a>
    <a n="TotalHeldJobs"><i>2</i></a>
    <a n="TotalIdleJobs"><i>7</i></a>
    <a n="TotalRunningJobs"><i>7</i></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195521</i></a>
    <a n="Machine"><s>cm.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22716?addrs=127.0.0.1-22716&amp;alias=cm.lab.example&gt;</s></a>
    <a n="MyType"><s>DaemonMaster</s></a>
    <a n="Name"><s>cm.lab.example</s></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195521</i></a>
    <a n="Machine"><s>cm.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22900?addrs=127.0.0.1-22900&amp;alias=cm.lab.example&gt;</s></a>
    <a n="MyType"><s>Negotiator</s></a>
    <a n="Name"><s>cm.lab.example</s></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195521</i></a>
    <a n="HeldJobs"><i>0</i></a>
    <a n="IdleJobs"><i>6</i></a>
    <a n="Machine"><s>cm.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22719?addrs=127.0.0.1-22719&amp;alias=cm.lab.example&gt;</s></a>
    <a n="MyType"><s>Submitter</s></a>
    <a n="Name"><s>group_physics.cms.bob@lab.example</s></a>
    <a n="RunningJobs"><i>2</i></a>
    <a n="ScheddName"><s>cm.lab.example</s></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195521</i></a>
    <a n="HeldJobs"><i>2</i></a>
    <a n="IdleJobs"><i>0</i></a>
    <a n="Machine"><s>cm.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22719?addrs=127.0.0.1-22719&amp;alias=cm.lab.example&gt;</s></a>
    <a n="MyType"><s>Submitter</s></a>
    <a n="Name"><s>group_physics.dave@lab.example</s></a>
    <a n="RunningJobs"><i>1</i></a>
    <a n="ScheddName"><s>cm.lab.example</s></a>
</c>

<c>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="InstallDir"><s>C:\\Program Files\\Condor\\bin</s></a>
    <a n="Machine"><s>desk.lab.example</s></a>
    <a n="Motto"><s>say "hi", then &lt;go&gt; &amp; stay</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22852?addrs=127.0.0.1-22852&amp;alias=desk.lab.example&gt;</s></a>
    <a n="MyType"><s>StartD</s></a>
    <a n="Name"><s>desk.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="ScratchRoot"><s>D:\\temp\\</s></a>
    <a n="Share"><s>\\\\files\\new\\table</s></a>
    <a n="Site"><s>Z\303\274rich \342\200\223 \346\235\261\344\272\254 \360\237\232\200</s></a>
    <a n="TotalCpus"><r>2.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>4096</i></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="Machine"><s>desk.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22691?addrs=127.0.0.1-22691&amp;alias=desk.lab.example&gt;</s></a>
    <a n="MyType"><s>DaemonMaster</s></a>
    <a n="Name"><s>desk.lab.example</s></a>
</c>

<c>
    <a n="Activity"><s>Idle</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>2</i></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="GPUs"><i>0</i></a>
    <a n="InstallDir"><s>C:\\Program Files\\Condor\\bin</s></a>
    <a n="LoadAvg"><r>1.520000000000000E+00</r></a>
    <a n="Machine"><s>desk.lab.example</s></a>
    <a n="Memory"><i>4096</i></a>
    <a n="Motto"><s>say "hi", then &lt;go&gt; &amp; stay</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22852?addrs=127.0.0.1-22852&amp;alias=desk.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot1@desk.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="ScratchRoot"><s>D:\\temp\\</s></a>
    <a n="Share"><s>\\\\files\\new\\table</s></a>
    <a n="Site"><s>Z\303\274rich \342\200\223 \346\235\261\344\272\254 \360\237\232\200</s></a>
    <a n="SlotID"><i>1</i></a>
    <a n="SlotType"><s>Static</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><b v="f"/></a>
    <a n="State"><s>Owner</s></a>
    <a n="TotalCpus"><r>2.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>4096</i></a>
    <a n="TotalSlotCpus"><i>2</i></a>
    <a n="TotalSlotGPUs"><i>0</i></a>
    <a n="TotalSlotMemory"><i>4096</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="Machine"><s>drain.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22456?addrs=127.0.0.1-22456&amp;alias=drain.lab.example&gt;</s></a>
    <a n="MyType"><s>StartD</s></a>
    <a n="Name"><s>drain.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="TotalCpus"><r>8.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>16384</i></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="Machine"><s>drain.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22678?addrs=127.0.0.1-22678&amp;alias=drain.lab.example&gt;</s></a>
    <a n="MyType"><s>DaemonMaster</s></a>
    <a n="Name"><s>drain.lab.example</s></a>
</c>

<c>
    <a n="Activity"><s>Retiring</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="ChildCpus"><l><i>3</i></l></a>
    <a n="ChildGPUs"><l><i>0</i></l></a>
    <a n="ChildMemory"><l><i>3072</i></l></a>
    <a n="ChildName"><l><s>slot1_1@drain.lab.example</s></l></a>
    <a n="ChildState"><l><s>Claimed</s></l></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>5</i></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="GPUs"><i>0</i></a>
    <a n="LoadAvg"><r>1.520000000000000E+00</r></a>
    <a n="Machine"><s>drain.lab.example</s></a>
    <a n="Memory"><i>13312</i></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22456?addrs=127.0.0.1-22456&amp;alias=drain.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot1@drain.lab.example</s></a>
    <a n="NumDynamicSlots"><i>1</i></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="PartitionableSlot"><b v="t"/></a>
    <a n="Requirements"><b v="f"/></a>
    <a n="SlotID"><i>1</i></a>
    <a n="SlotType"><s>Partitionable</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="State"><s>Drained</s></a>
    <a n="TotalCpus"><r>8.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>16384</i></a>
    <a n="TotalSlotCpus"><i>8</i></a>
    <a n="TotalSlotGPUs"><i>0</i></a>
    <a n="TotalSlotMemory"><i>16384</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Activity"><s>Retiring</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>3</i></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="DynamicSlot"><b v="t"/></a>
    <a n="GPUs"><i>0</i></a>
    <a n="LoadAvg"><r>0.0</r></a>
    <a n="Machine"><s>drain.lab.example</s></a>
    <a n="Memory"><i>3072</i></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22456?addrs=127.0.0.1-22456&amp;alias=drain.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot1_1@drain.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="RemoteUser"><s>alice@lab.example</s></a>
    <a n="Requirements"><b v="f"/></a>
    <a n="SlotID"><i>1</i></a>
    <a n="SlotType"><s>Dynamic</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="State"><s>Claimed</s></a>
    <a n="TotalCpus"><r>8.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>16384</i></a>
    <a n="TotalSlotCpus"><i>3</i></a>
    <a n="TotalSlotGPUs"><i>0</i></a>
    <a n="TotalSlotMemory"><i>3072</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="Machine"><s>gpu.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22328?addrs=127.0.0.1-22328&amp;alias=gpu.lab.example&gt;</s></a>
    <a n="MyType"><s>StartD</s></a>
    <a n="Name"><s>gpu.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="TotalCpus"><r>1.600000000000000E+01</r></a>
    <a n="TotalGPUs"><i>4</i></a>
    <a n="TotalMemory"><i>65536</i></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="Machine"><s>gpu.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22820?addrs=127.0.0.1-22820&amp;alias=gpu.lab.example&gt;</s></a>
    <a n="MyType"><s>DaemonMaster</s></a>
    <a n="Name"><s>gpu.lab.example</s></a>
</c>

<c>
    <a n="Activity"><s>Idle</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="AvailableGPUs"><l><e>GPUs_GPU_a1b2c302</e><e>GPUs_GPU_a1b2c303</e></l></a>
    <a n="ChildCpus"><l><i>4</i></l></a>
    <a n="ChildGPUs"><l><i>2</i></l></a>
    <a n="ChildMemory"><l><i>8192</i></l></a>
    <a n="ChildName"><l><s>slot1_1@gpu.lab.example</s></l></a>
    <a n="ChildState"><l><s>Claimed</s></l></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>12</i></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="GPUs"><i>2</i></a>
    <a n="LoadAvg"><r>1.520000000000000E+00</r></a>
    <a n="Machine"><s>gpu.lab.example</s></a>
    <a n="Memory"><i>57344</i></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22328?addrs=127.0.0.1-22328&amp;alias=gpu.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot1@gpu.lab.example</s></a>
    <a n="NumDynamicSlots"><i>1</i></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="PartitionableSlot"><b v="t"/></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="SlotID"><i>1</i></a>
    <a n="SlotType"><s>Partitionable</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><e>TARGET.BackfillJob isnt true</e></a>
    <a n="State"><s>Unclaimed</s></a>
    <a n="TotalCpus"><r>1.600000000000000E+01</r></a>
    <a n="TotalGPUs"><i>4</i></a>
    <a n="TotalMemory"><i>65536</i></a>
    <a n="TotalSlotCpus"><i>16</i></a>
    <a n="TotalSlotGPUs"><i>4</i></a>
    <a n="TotalSlotMemory"><i>65536</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Activity"><s>Busy</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="AvailableGPUs"><l><e>GPUs_GPU_a1b2c300</e><e>GPUs_GPU_a1b2c301</e></l></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>4</i></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="DynamicSlot"><b v="t"/></a>
    <a n="GPUs"><i>2</i></a>
    <a n="LoadAvg"><r>0.0</r></a>
    <a n="Machine"><s>gpu.lab.example</s></a>
    <a n="Memory"><i>8192</i></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22328?addrs=127.0.0.1-22328&amp;alias=gpu.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot1_1@gpu.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="RemoteUser"><s>alice@lab.example</s></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="SlotID"><i>1</i></a>
    <a n="SlotType"><s>Dynamic</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><e>TARGET.BackfillJob isnt true</e></a>
    <a n="State"><s>Claimed</s></a>
    <a n="TotalCpus"><r>1.600000000000000E+01</r></a>
    <a n="TotalGPUs"><i>4</i></a>
    <a n="TotalMemory"><i>65536</i></a>
    <a n="TotalSlotCpus"><i>4</i></a>
    <a n="TotalSlotGPUs"><i>2</i></a>
    <a n="TotalSlotMemory"><i>8192</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Activity"><s>Idle</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="AvailableGPUs"><l><e>GPUs_GPU_a1b2c302</e></l></a>
    <a n="BackfillSlot"><b v="t"/></a>
    <a n="ChildCpus"><l><i>2</i></l></a>
    <a n="ChildGPUs"><l><i>1</i></l></a>
    <a n="ChildMemory"><l><i>4096</i></l></a>
    <a n="ChildName"><l><s>slot2_1@gpu.lab.example</s></l></a>
    <a n="ChildState"><l><s>Claimed</s></l></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>10</i></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="GPUs"><i>1</i></a>
    <a n="LoadAvg"><r>0.0</r></a>
    <a n="Machine"><s>gpu.lab.example</s></a>
    <a n="Memory"><i>53248</i></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22328?addrs=127.0.0.1-22328&amp;alias=gpu.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot2@gpu.lab.example</s></a>
    <a n="NumDynamicSlots"><i>1</i></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="PartitionableSlot"><b v="t"/></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="SlotID"><i>2</i></a>
    <a n="SlotType"><s>Partitionable</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><e>TARGET.BackfillJob is true</e></a>
    <a n="State"><s>Unclaimed</s></a>
    <a n="TotalCpus"><r>1.600000000000000E+01</r></a>
    <a n="TotalGPUs"><i>4</i></a>
    <a n="TotalMemory"><i>65536</i></a>
    <a n="TotalSlotCpus"><i>16</i></a>
    <a n="TotalSlotGPUs"><i>4</i></a>
    <a n="TotalSlotMemory"><i>65536</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Activity"><s>Busy</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="AvailableGPUs"><l><e>GPUs_GPU_a1b2c303</e></l></a>
    <a n="BackfillSlot"><b v="t"/></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>2</i></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="DynamicSlot"><b v="t"/></a>
    <a n="GPUs"><i>1</i></a>
    <a n="LoadAvg"><r>0.0</r></a>
    <a n="Machine"><s>gpu.lab.example</s></a>
    <a n="Memory"><i>4096</i></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22328?addrs=127.0.0.1-22328&amp;alias=gpu.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot2_1@gpu.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="RemoteUser"><s>alice@lab.example</s></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="SlotID"><i>2</i></a>
    <a n="SlotType"><s>Dynamic</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><e>TARGET.BackfillJob is true</e></a>
    <a n="State"><s>Claimed</s></a>
    <a n="TotalCpus"><r>1.600000000000000E+01</r></a>
    <a n="TotalGPUs"><i>4</i></a>
    <a n="TotalMemory"><i>65536</i></a>
    <a n="TotalSlotCpus"><i>2</i></a>
    <a n="TotalSlotGPUs"><i>1</i></a>
    <a n="TotalSlotMemory"><i>4096</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="DaemonStartTime"><i>1798195521</i></a>
    <a n="IsAccountingGroup"><b v="t"/></a>
    <a n="MyType"><s>Accounting</s></a>
    <a n="Name"><s>&lt;none&gt;</s></a>
    <a n="NegotiatorName"><s>cm.lab.example</s></a>
</c>

<c>
    <a n="DaemonStartTime"><i>1798195521</i></a>
    <a n="IsAccountingGroup"><b v="f"/></a>
    <a n="MyType"><s>Accounting</s></a>
    <a n="Name"><s>alice@lab.example</s></a>
    <a n="NegotiatorName"><s>cm.lab.example</s></a>
</c>

<c>
    <a n="DaemonStartTime"><i>1798195521</i></a>
    <a n="IsAccountingGroup"><b v="t"/></a>
    <a n="MyType"><s>Accounting</s></a>
    <a n="Name"><s>group_chem</s></a>
    <a n="NegotiatorName"><s>cm.lab.example</s></a>
</c>

<c>
    <a n="DaemonStartTime"><i>1798195521</i></a>
    <a n="IsAccountingGroup"><b v="f"/></a>
    <a n="MyType"><s>Accounting</s></a>
    <a n="Name"><s>group_chem.carol.jones@lab.example</s></a>
    <a n="NegotiatorName"><s>cm.lab.example</s></a>
</c>

<c>
    <a n="DaemonStartTime"><i>1798195521</i></a>
    <a n="IsAccountingGroup"><b v="t"/></a>
    <a n="MyType"><s>Accounting</s></a>
    <a n="Name"><s>group_physics</s></a>
    <a n="NegotiatorName"><s>cm.lab.example</s></a>
</c>

<c>
    <a n="DaemonStartTime"><i>1798195521</i></a>
    <a n="IsAccountingGroup"><b v="t"/></a>
    <a n="MyType"><s>Accounting</s></a>
    <a n="Name"><s>group_physics.cms</s></a>
    <a n="NegotiatorName"><s>cm.lab.example</s></a>
</c>

<c>
    <a n="DaemonStartTime"><i>1798195521</i></a>
    <a n="IsAccountingGroup"><b v="f"/></a>
    <a n="MyType"><s>Accounting</s></a>
    <a n="Name"><s>group_physics.cms.bob@lab.example</s></a>
    <a n="NegotiatorName"><s>cm.lab.example</s></a>
</c>

<c>
    <a n="DaemonStartTime"><i>1798195521</i></a>
    <a n="IsAccountingGroup"><b v="f"/></a>
    <a n="MyType"><s>Accounting</s></a>
    <a n="Name"><s>group_physics.dave@lab.example</s></a>
    <a n="NegotiatorName"><s>cm.lab.example</s></a>
</c>

<c>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195525</i></a>
    <a n="Machine"><s>wn.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22531?addrs=127.0.0.1-22531&amp;alias=wn.lab.example&gt;</s></a>
    <a n="MyType"><s>StartD</s></a>
    <a n="Name"><s>glidein_1@wn.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="TotalCpus"><r>2.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>4096</i></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195524</i></a>
    <a n="Machine"><s>wn.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22670?addrs=127.0.0.1-22670&amp;alias=wn.lab.example&gt;</s></a>
    <a n="MyType"><s>DaemonMaster</s></a>
    <a n="Name"><s>glidein_1@wn.lab.example</s></a>
</c>

<c>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195525</i></a>
    <a n="Machine"><s>wn.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22454?addrs=127.0.0.1-22454&amp;alias=wn.lab.example&gt;</s></a>
    <a n="MyType"><s>StartD</s></a>
    <a n="Name"><s>glidein_2@wn.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="TotalCpus"><r>3.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>6144</i></a>
</c>

<c>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="DaemonStartTime"><i>1798195525</i></a>
    <a n="Machine"><s>wn.lab.example</s></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22529?addrs=127.0.0.1-22529&amp;alias=wn.lab.example&gt;</s></a>
    <a n="MyType"><s>DaemonMaster</s></a>
    <a n="Name"><s>glidein_2@wn.lab.example</s></a>
</c>

<c>
    <a n="Activity"><s>Idle</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="ChildCpus"><l></l></a>
    <a n="ChildGPUs"><l></l></a>
    <a n="ChildMemory"><l></l></a>
    <a n="ChildName"><l></l></a>
    <a n="ChildState"><l></l></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>2</i></a>
    <a n="DaemonStartTime"><i>1798195525</i></a>
    <a n="GPUs"><i>0</i></a>
    <a n="LoadAvg"><r>1.520000000000000E+00</r></a>
    <a n="Machine"><s>wn.lab.example</s></a>
    <a n="Memory"><i>4096</i></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22531?addrs=127.0.0.1-22531&amp;alias=wn.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot1@glidein_1@wn.lab.example</s></a>
    <a n="NumDynamicSlots"><i>0</i></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="PartitionableSlot"><b v="t"/></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="SlotID"><i>1</i></a>
    <a n="SlotType"><s>Partitionable</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><b v="t"/></a>
    <a n="State"><s>Unclaimed</s></a>
    <a n="TotalCpus"><r>2.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>4096</i></a>
    <a n="TotalSlotCpus"><i>2</i></a>
    <a n="TotalSlotGPUs"><i>0</i></a>
    <a n="TotalSlotMemory"><i>4096</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Activity"><s>Idle</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="ChildCpus"><l><i>1</i></l></a>
    <a n="ChildGPUs"><l><i>0</i></l></a>
    <a n="ChildMemory"><l><i>1024</i></l></a>
    <a n="ChildName"><l><s>slot1_1@glidein_2@wn.lab.example</s></l></a>
    <a n="ChildState"><l><s>Claimed</s></l></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>2</i></a>
    <a n="DaemonStartTime"><i>1798195525</i></a>
    <a n="GPUs"><i>0</i></a>
    <a n="LoadAvg"><r>1.520000000000000E+00</r></a>
    <a n="Machine"><s>wn.lab.example</s></a>
    <a n="Memory"><i>5120</i></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22454?addrs=127.0.0.1-22454&amp;alias=wn.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot1@glidein_2@wn.lab.example</s></a>
    <a n="NumDynamicSlots"><i>1</i></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="PartitionableSlot"><b v="t"/></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="SlotID"><i>1</i></a>
    <a n="SlotType"><s>Partitionable</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><b v="t"/></a>
    <a n="State"><s>Unclaimed</s></a>
    <a n="TotalCpus"><r>3.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>6144</i></a>
    <a n="TotalSlotCpus"><i>3</i></a>
    <a n="TotalSlotGPUs"><i>0</i></a>
    <a n="TotalSlotMemory"><i>6144</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

<c>
    <a n="Activity"><s>Busy</s></a>
    <a n="Arch"><s>X86_64</s></a>
    <a n="CondorVersion"><s>$CondorVersion: 25.14.1 2026-10-16 PackageID: 25.14.1+dfsg-1 $</s></a>
    <a n="Cpus"><i>1</i></a>
    <a n="DaemonStartTime"><i>1798195525</i></a>
    <a n="DynamicSlot"><b v="t"/></a>
    <a n="GPUs"><i>0</i></a>
    <a n="LoadAvg"><r>0.0</r></a>
    <a n="Machine"><s>wn.lab.example</s></a>
    <a n="Memory"><i>1024</i></a>
    <a n="MyAddress"><s>&lt;127.0.0.1:22454?addrs=127.0.0.1-22454&amp;alias=wn.lab.example&gt;</s></a>
    <a n="MyType"><s>Machine</s></a>
    <a n="Name"><s>slot1_1@glidein_2@wn.lab.example</s></a>
    <a n="OpSys"><s>LINUX</s></a>
    <a n="RemoteUser"><s>alice@lab.example</s></a>
    <a n="Requirements"><e>Start &amp;&amp; WithinResourceLimits</e></a>
    <a n="SlotID"><i>1</i></a>
    <a n="SlotType"><s>Dynamic</s></a>
    <a n="SlotWeight"><e>Cpus</e></a>
    <a n="Start"><b v="t"/></a>
    <a n="State"><s>Claimed</s></a>
    <a n="TotalCpus"><r>3.000000000000000E+00</r></a>
    <a n="TotalGPUs"><i>0</i></a>
    <a n="TotalMemory"><i>6144</i></a>
    <a n="TotalSlotCpus"><i>1</i></a>
    <a n="TotalSlotGPUs"><i>0</i></a>
    <a n="TotalSlotMemory"><i>1024</i></a>
    <a n="Unhibernate"><e>MY.MachineLastMatchTime isnt undefined</e></a>
</c>

</classads>
